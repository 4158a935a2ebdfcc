// The return to player.

import { catalogue } from "../language.js";

export const words = catalogue({
  title: {
    en: "Return to player",
    it: "Ritorno al giocatore",
    es: "Retorno al jugador",
    pt: "Retorno ao jogador",
  },
  working: { en: "Working it out…", it: "Calcolo in corso…", es: "Calculando…", pt: "Calculando…" },
  exact: {
    en: "With the best play, {share} of your first bet comes back on average.",
    it: "Giocando al meglio, in media ti torna questa parte della puntata iniziale: {share}.",
    es: "Con el mejor juego, recuperas de media el {share} de tu apuesta inicial.",
    pt: "Com o melhor jogo, volta em média {share} da sua aposta inicial.",
  },
  between: {
    en: "With the best play, between {least} and {most} of your first bet comes back on average.",
    it: "Giocando al meglio, in media ti torna questa parte della puntata iniziale: tra {least} e {most}.",
    es: "Con el mejor juego, recuperas de media entre el {least} y el {most} de tu apuesta inicial.",
    pt: "Com o melhor jogo, volta em média entre {least} e {most} da sua aposta inicial.",
  },
  terms: {
    en: "That is after rake, for a first bet of the minimum, over very many rounds. Other play returns less, and you can lose any round.",
    it: "Vale al netto della commissione, partendo dalla puntata minima e su moltissime mani. Giocando diversamente torna meno, e ogni mano si può perdere.",
    es: "Es tras la comisión, con la apuesta inicial mínima y en muchísimas rondas. Otro juego devuelve menos, y puedes perder cualquier ronda.",
    pt: "Isso vale após a comissão, com a aposta inicial mínima e em muitíssimas rodadas. Outro jogo devolve menos, e você pode perder qualquer rodada.",
  },
  byRote: {
    en: "It assumes a banker who draws by a fixed rule. A person who banks may do better or worse.",
    it: "Presuppone un mazziere che segue una regola fissa. Una persona può fare meglio o peggio.",
    es: "Supone una banca que sigue una regla fija. Una persona puede hacerlo mejor o peor.",
    pt: "Supõe uma banca que segue uma regra fixa. Uma pessoa pode se sair melhor ou pior.",
  },
});
