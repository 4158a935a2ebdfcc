// A table's page around the felt.

import { catalogue } from "../language.js";

export const table = catalogue({
  finding: {
    en: "Finding the table…",
    it: "Ricerca del tavolo…",
    es: "Buscando la mesa…",
    pt: "Procurando a mesa…",
  },
  toLobby: {
    en: "Back to the lobby",
    it: "Torna alla sala",
    es: "Volver a la sala",
    pt: "Voltar ao salão",
  },
  rules: { en: "Rules", it: "Regole", es: "Reglas", pt: "Regras" },
  log: {
    en: "What happened",
    it: "Che cosa è successo",
    es: "Lo que ha pasado",
    pt: "O que aconteceu",
  },
  story: { en: "At the table", it: "Al tavolo", es: "En la mesa", pt: "Na mesa" },
  fair: {
    en: "Fair shuffle",
    it: "Mescolata verificabile",
    es: "Barajado verificable",
    pt: "Embaralhamento verificável",
  },
  noRound: {
    en: "No round is to come.",
    it: "Non ci saranno altre mani.",
    es: "No habrá más rondas.",
    pt: "Não haverá mais rodadas.",
  },
  sealed: {
    en: "The seed for round {round} is sealed as {seal}…",
    it: "Il seed della mano {round} è sigillato come {seal}…",
    es: "La semilla de la ronda {round} está sellada como {seal}…",
    pt: "A semente da rodada {round} está lacrada como {seal}…",
  },
  cutIn: {
    en: "Your own random cut is mixed in.",
    it: "Il tuo taglio casuale è incluso.",
    es: "Tu corte aleatorio está incluido.",
    pt: "Seu corte aleatório está incluído.",
  },
  cutToCome: {
    en: "Your browser adds a random cut when you play.",
    it: "Quando giochi, il browser aggiunge un taglio casuale.",
    es: "Cuando juegas, tu navegador añade un corte aleatorio.",
    pt: "Quando você joga, o navegador acrescenta um corte aleatório.",
  },
  seconds: { en: "{count} s", it: "{count} s", es: "{count} s", pt: "{count} s" },
  minutes: { en: "{count} min", it: "{count} min", es: "{count} min", pt: "{count} min" },
  hurry: {
    en: "{count} seconds left.",
    it: "Restano {count} secondi.",
    es: "Quedan {count} segundos.",
    pt: "Restam {count} segundos.",
  },
  lastRound: {
    en: "Your last result",
    it: "Il tuo ultimo risultato",
    es: "Tu último resultado",
    pt: "Seu último resultado",
  },
  verify: {
    en: "Verify round {round}",
    it: "Verifica la mano {round}",
    es: "Verificar la ronda {round}",
    pt: "Verificar a rodada {round}",
  },
  meanwhile: {
    en: "While you were away:",
    it: "Mentre non c'eri:",
    es: "Mientras no estabas:",
    pt: "Enquanto você esteve fora:",
  },
  seatGone: {
    en: "You no longer have a seat here.",
    it: "Non hai più un posto qui.",
    es: "Ya no tienes asiento aquí.",
    pt: "Você não tem mais lugar aqui.",
  },
  LEAVE_CAUSE_ASKED: {
    en: "You have left the table.",
    it: "Hai lasciato il tavolo.",
    es: "Has dejado la mesa.",
    pt: "Você saiu da mesa.",
  },
  LEAVE_CAUSE_AWAY: {
    en: "Your seat was cashed out after too long without play.",
    it: "Hai perso il posto dopo troppo tempo senza giocare.",
    es: "Perdiste el asiento tras demasiado tiempo sin jugar.",
    pt: "Você perdeu o lugar após muito tempo sem jogar.",
  },
  LEAVE_CAUSE_IDLE: {
    en: "Your seat was cashed out after too many rounds without a bet.",
    it: "Hai perso il posto dopo troppe mani senza puntare.",
    es: "Perdiste el asiento tras demasiadas rondas sin apostar.",
    pt: "Você perdeu o lugar após rodadas demais sem apostar.",
  },
  LEAVE_CAUSE_TABLE_CLOSED: {
    en: "Your seat was cashed out because the table closed.",
    it: "Hai perso il posto perché il tavolo ha chiuso.",
    es: "Perdiste el asiento porque la mesa cerró.",
    pt: "Você perdeu o lugar porque a mesa fechou.",
  },
  LEAVE_CAUSE_REMOVED: {
    en: "The operator has taken you off this table.",
    it: "Il gestore ti ha tolto da questo tavolo.",
    es: "El operador te ha retirado de esta mesa.",
    pt: "O operador tirou você desta mesa.",
  },
  stackBack: {
    en: "Your stack of {amount} goes back to your wallet.",
    it: "Le tue fiches, {amount}, tornano nel portafoglio.",
    es: "Tus fichas, {amount}, vuelven a tu monedero.",
    pt: "Suas fichas, {amount}, voltam para a carteira.",
  },
  stackWentBack: {
    en: "Your stack went back to your wallet.",
    it: "Le tue fiches sono tornate nel portafoglio.",
    es: "Tus fichas volvieron a tu monedero.",
    pt: "Suas fichas voltaram para a carteira.",
  },
});
