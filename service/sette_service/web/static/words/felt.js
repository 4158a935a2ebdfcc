// The labels on seats and hands.

import { catalogue } from "../language.js";

export const felt = catalogue({
  table: { en: "Table", it: "Tavolo", es: "Mesa", pt: "Mesa" },
  yourSeat: { en: "Your seat", it: "Il tuo posto", es: "Tu asiento", pt: "Seu lugar" },
  free: { en: "Free", it: "Libero", es: "Libre", pt: "Livre" },
  sit: { en: "Sit here", it: "Siediti qui", es: "Sentarse aquí", pt: "Sentar aqui" },
  sitIn: {
    en: "Sit here, in seat {seat}",
    it: "Siediti qui, al posto {seat}",
    es: "Sentarse aquí, en el asiento {seat}",
    pt: "Sentar aqui, no lugar {seat}",
  },
  house: { en: "House", it: "Casa", es: "Casa", pt: "Casa" },
  bot: { en: "Bot", it: "Bot", es: "Bot", pt: "Robô" },
  leaving: { en: "Leaving", it: "Esce", es: "Se va", pt: "Saindo" },
  away: { en: "Away", it: "Fuori", es: "Ausente", pt: "Fora" },
  waiting: { en: "Waiting", it: "Attende", es: "Espera", pt: "Espera" },
  bank: { en: "Bank", it: "Mazziere", es: "Banca", pt: "Banca" },
  cover: {
    en: "Cover {cover}",
    it: "Copertura {cover}",
    es: "Reserva {cover}",
    pt: "Reserva {cover}",
  },
  coverMeans: {
    en: "Set aside from the banker's stack to pay open hands. What is not paid goes back.",
    it: "Fiches del mazziere messe da parte per pagare le mani aperte. Il resto torna indietro.",
    es: "Fichas de la banca apartadas para pagar las manos abiertas. Lo que sobra vuelve.",
    pt: "Fichas da banca separadas para pagar as mãos abertas. O que sobra volta.",
  },
  nth: { en: "Hand {hand}", it: "Gioco {hand}", es: "Mano {hand}", pt: "Mão {hand}" },
  inTwo: { en: "7½ in two", it: "7½ in due", es: "7½ con dos", pt: "7½ com duas" },
  wildAs: {
    en: "Wild = {value}",
    it: "Matta = {value}",
    es: "Comodín = {value}",
    pt: "Curinga = {value}",
  },
  even: { en: "Even", it: "Pari", es: "En paz", pt: "Empate" },
  RESULT_WON: { en: "Won", it: "Vinta", es: "Gana", pt: "Ganhou" },
  RESULT_LOST: { en: "Lost", it: "Persa", es: "Pierde", pt: "Perdeu" },
  RESULT_BUST: { en: "Bust", it: "Sballa", es: "Se pasa", pt: "Estourou" },
  RESULT_STAND_OFF: { en: "Stand-off", it: "Pareggio", es: "Empate", pt: "Empate" },
  RESULT_VOID: { en: "Void", it: "Annullata", es: "Anulada", pt: "Anulada" },
});
