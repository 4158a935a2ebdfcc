// What is going on at a table now.

import { catalogue } from "../language.js";

export const situations = catalogue({
  uncovered: {
    en: "You wait until a bank can cover you too",
    it: "Aspetti che un banco possa coprire anche te",
    es: "Esperas a que una banca pueda cubrirte también",
    pt: "Você espera até uma banca poder cobrir você também",
  },
  offers: {
    en: "{seller} offers {buyer} the bank for {price}",
    it: "{seller} offre il banco a {buyer} per {price}",
    es: "{seller} ofrece la banca a {buyer} por {price}",
    pt: "{seller} oferece a banca a {buyer} por {price}",
  },
  offersYou: {
    en: "{seller} offers you the bank for {price}",
    it: "{seller} ti offre il banco per {price}",
    es: "{seller} te ofrece la banca por {price}",
    pt: "{seller} oferece a banca a você por {price}",
  },
  youOffer: {
    en: "You offer {buyer} the bank for {price}",
    it: "Offri il banco a {buyer} per {price}",
    es: "Ofreces la banca a {buyer} por {price}",
    pt: "Você oferece a banca a {buyer} por {price}",
  },
  youBank: {
    en: "You hold the bank",
    it: "Tieni tu il banco",
    es: "Tienes la banca",
    pt: "Você é a banca",
  },
  deals: {
    en: "{name} is about to deal",
    it: "{name} sta per dare le carte",
    es: "{name} va a repartir",
    pt: "{name} vai dar as cartas",
  },
  bet: {
    en: "Place your bet",
    it: "Fai la tua puntata",
    es: "Haz tu apuesta",
    pt: "Faça sua aposta",
  },
  betting: {
    en: "Bets are going down",
    it: "Si punta",
    es: "Se hacen las apuestas",
    pt: "As apostas estão sendo feitas",
  },
  stake: {
    en: "Name your whole stake",
    it: "Scegli la puntata totale",
    es: "Elige tu apuesta total",
    pt: "Escolha sua aposta total",
  },
  staking: {
    en: "Stakes are being named",
    it: "Si scelgono le puntate totali",
    es: "Se eligen las apuestas totales",
    pt: "As apostas totais estão sendo escolhidas",
  },
  playing: {
    en: "{name} is playing",
    it: "Gioca {name}",
    es: "Juega {name}",
    pt: "{name} está jogando",
  },
  turn: { en: "Your turn", it: "Tocca a te", es: "Tu turno", pt: "Sua vez" },
  turnOfHand: {
    en: "Your turn, with hand {hand}",
    it: "Tocca a te, con il gioco {hand}",
    es: "Tu turno, con la mano {hand}",
    pt: "Sua vez, com a mão {hand}",
  },
  holding: {
    en: "You hold {cards}: {rank}.",
    it: "Hai {cards}: {rank}.",
    es: "Tienes {cards}: {rank}.",
    pt: "Você tem {cards}: {rank}.",
  },
  loneWild: {
    en: "You must draw to a lone wild card",
    it: "Con la sola matta devi chiedere carta",
    es: "Si solo tienes el comodín, debes pedir carta",
    pt: "Com o curinga sozinho, você deve pedir carta",
  },
  below: {
    en: "You must draw: {own} is below the banker's {bank}",
    it: "Devi chiedere carta: hai {own} e il mazziere ha {bank}",
    es: "Debes pedir carta: tienes {own} y la banca tiene {bank}",
    pt: "Você deve pedir carta: tem {own} e a banca tem {bank}",
  },
  level: {
    en: "You must draw on {own} against the banker's {bank}",
    it: "Devi chiedere carta con {own} contro {bank} del mazziere",
    es: "Debes pedir carta con {own} contra {bank} de la banca",
    pt: "Você deve pedir carta com {own} contra {bank} da banca",
  },
  stackShort: {
    en: "Your stack is below the least bet. Top up to play on",
    it: "Le tue fiches non bastano per la puntata minima. Ricarica per continuare",
    es: "Tus fichas no llegan a la apuesta mínima. Recarga para seguir",
    pt: "Suas fichas não chegam à aposta mínima. Recarregue para continuar",
  },
  sittingOut: {
    en: "You are sitting out",
    it: "Sei fuori dal gioco",
    es: "Estás ausente",
    pt: "Você está de fora",
  },
  noPlayer: {
    en: "Waiting for another player",
    it: "In attesa di un altro giocatore",
    es: "Esperando a otro jugador",
    pt: "Esperando outro jogador",
  },
  noBettor: {
    en: "Waiting for a player who can afford the least bet",
    it: "In attesa di chi possa fare la puntata minima",
    es: "Esperando a quien pueda hacer la apuesta mínima",
    pt: "Esperando alguém que possa fazer a aposta mínima",
  },
  noHouse: {
    en: "Waiting for the house to fund the bank",
    it: "In attesa che la casa finanzi il banco",
    es: "Esperando a que la casa ponga fondos en la banca",
    pt: "Esperando a casa pôr fundos na banca",
  },
  noBanker: {
    en: "Everyone refuses the bank, so nobody can deal",
    it: "Tutti rifiutano il banco, quindi nessuno può dare le carte",
    es: "Todos rechazan la banca, así que nadie puede repartir",
    pt: "Todos recusam a banca, então ninguém pode dar as cartas",
  },
  noFunds: {
    en: "Waiting for a banker with a stack of at least {needed}",
    it: "In attesa di un mazziere con almeno {needed} in fiches",
    es: "Esperando a una banca con al menos {needed} en fichas",
    pt: "Esperando uma banca com pelo menos {needed} em fichas",
  },
  PHASE_LOTS: {
    en: "Drawing lots for the bank",
    it: "Si sorteggia il banco",
    es: "Se sortea la banca",
    pt: "Sorteando a banca",
  },
  PHASE_RESTING: {
    en: "The next round begins shortly",
    it: "La prossima mano inizia a breve",
    es: "La próxima ronda empieza enseguida",
    pt: "A próxima rodada começa em breve",
  },
  PHASE_PAUSED: {
    en: "Play is paused. Your stack is safe, and you may leave at any time.",
    it: "Il gioco è in pausa. Le tue fiches sono al sicuro e puoi alzarti quando vuoi.",
    es: "El juego está en pausa. Tus fichas están a salvo y puedes irte cuando quieras.",
    pt: "O jogo está pausado. Suas fichas estão seguras e você pode sair quando quiser.",
  },
  PHASE_CLOSED: {
    en: "This table has closed. Every stack goes back to its wallet.",
    it: "Il tavolo è chiuso. Le fiches tornano nei portafogli.",
    es: "La mesa ha cerrado. Las fichas vuelven a sus monederos.",
    pt: "A mesa fechou. As fichas voltam para as carteiras.",
  },
});
