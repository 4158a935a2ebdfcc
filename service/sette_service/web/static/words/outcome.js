// Why a hand won or lost, and what it paid.

import { catalogue } from "../language.js";

export const outcome = catalogue({
  twoCards: {
    en: "7½ in two cards",
    it: "7½ con due carte",
    es: "7½ con dos cartas",
    pt: "7½ com duas cartas",
  },
  pair: { en: "pair of sevens", it: "coppia di sette", es: "pareja de sietes", pt: "par de setes" },
  royal: { en: "royal 7½", it: "7½ reale", es: "7½ real", pt: "7½ real" },
  voided: {
    en: "The round was void.",
    it: "La mano è stata annullata.",
    es: "La ronda se anuló.",
    pt: "A rodada foi anulada.",
  },
  bust: {
    en: "The hand is bust: {own} is over 7½.",
    it: "La mano ha sballato: {own} supera 7½.",
    es: "La mano se pasó: {own} es más de 7½.",
    pt: "A mão estourou: {own} passa de 7½.",
  },
  standOff: {
    en: "Both have {own}, and the tie is a stand-off.",
    it: "Entrambi hanno {own}: è pareggio.",
    es: "Ambos tienen {own}: es un empate.",
    pt: "Os dois têm {own}: é empate.",
  },
  tieLost: {
    en: "Both have {own}, and a tie goes to the banker.",
    it: "Entrambi hanno {own}, e a parità vince il mazziere.",
    es: "Ambos tienen {own}, y el empate es para la banca.",
    pt: "Os dois têm {own}, e o empate é da banca.",
  },
  tieOnFive: {
    en: "Both have 5, and a tie on 5 goes to the banker.",
    it: "Entrambi hanno 5, e a parità sul 5 vince il mazziere.",
    es: "Ambos tienen 5, y el empate a 5 es para la banca.",
    pt: "Os dois têm 5, e o empate em 5 é da banca.",
  },
  lower: {
    en: "The banker's {bank} beats {own}.",
    it: "Il mazziere vince con {bank} contro {own}.",
    es: "La banca gana con {bank} contra {own}.",
    pt: "A banca ganha com {bank} contra {own}.",
  },
  higher: {
    en: "The hand's {own} beats the banker's {bank}.",
    it: "La mano vince con {own} contro {bank} del mazziere.",
    es: "La mano gana con {own} contra {bank} de la banca.",
    pt: "A mão ganha com {own} contra {bank} da banca.",
  },
  bankBust: {
    en: "The banker is bust with {bank}, so {own} wins.",
    it: "Il mazziere ha sballato con {bank}, quindi vince la mano con {own}.",
    es: "La banca se pasó con {bank}, así que gana la mano con {own}.",
    pt: "A banca estourou com {bank}, então ganha a mão com {own}.",
  },
  double: {
    en: "7½ in two cards is paid double.",
    it: "Il 7½ con due carte è pagato il doppio.",
    es: "El 7½ con dos cartas se paga doble.",
    pt: "O 7½ com duas cartas paga o dobro.",
  },
  triple: {
    en: "A pair of sevens is paid triple.",
    it: "La coppia di sette è pagata il triplo.",
    es: "La pareja de sietes se paga triple.",
    pt: "O par de setes paga o triplo.",
  },
  threeToTwo: {
    en: "A royal is paid 3 to 2.",
    it: "Il sette e mezzo reale è pagato 3 a 2.",
    es: "La siete y media real se paga 3 a 2.",
    pt: "O sete e meio real paga 3 por 2.",
  },
  stakeLost: {
    en: "The stake of {net} is lost.",
    it: "La puntata di {net} è persa.",
    es: "Se pierde la apuesta de {net}.",
    pt: "A aposta de {net} foi perdida.",
  },
  stakeBack: {
    en: "The stake of {back} goes back.",
    it: "La puntata di {back} viene restituita.",
    es: "Se devuelve la apuesta de {back}.",
    pt: "A aposta de {back} é devolvida.",
  },
  gains: {
    en: "The stack gains {net}.",
    it: "Le fiches aumentano di {net}.",
    es: "Las fichas suben {net}.",
    pt: "As fichas sobem {net}.",
  },
  gainsRaked: {
    en: "The stack gains {net}: {gross} less {rake} rake.",
    it: "Le fiches aumentano di {net}: {gross} meno {rake} di commissione.",
    es: "Las fichas suben {net}: {gross} menos {rake} de comisión.",
    pt: "As fichas sobem {net}: {gross} menos {rake} de comissão.",
  },
  bankPays: {
    en: "The bank pays {net}.",
    it: "Il banco paga {net}.",
    es: "La banca paga {net}.",
    pt: "A banca paga {net}.",
  },
  bankGains: {
    en: "The bank gains {net}.",
    it: "Il banco incassa {net}.",
    es: "La banca cobra {net}.",
    pt: "A banca recebe {net}.",
  },
  bankGainsRaked: {
    en: "The bank gains {net}: {gross} less {rake} rake.",
    it: "Il banco incassa {net}: {gross} meno {rake} di commissione.",
    es: "La banca cobra {net}: {gross} menos {rake} de comisión.",
    pt: "A banca recebe {net}: {gross} menos {rake} de comissão.",
  },
});
