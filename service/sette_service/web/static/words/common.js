// Words that every part of the page uses.

import { catalogue } from "../language.js";

export const common = catalogue({
  game: { en: "Seven and a Half", it: "Sette e mezzo", es: "Siete y media", pt: "Sete e meio" },
  close: { en: "Close", it: "Chiudi", es: "Cerrar", pt: "Fechar" },
  cancel: { en: "Cancel", it: "Annulla", es: "Cancelar", pt: "Cancelar" },
  loading: { en: "Loading…", it: "Caricamento…", es: "Cargando…", pt: "Carregando…" },
  you: { en: "You", it: "Tu", es: "Tú", pt: "Você" },
  house: { en: "The house", it: "La casa", es: "La casa", pt: "A casa" },
  banker: { en: "Banker", it: "Mazziere", es: "Banca", pt: "Banca" },
  wild: { en: "Wild card", it: "Matta", es: "Comodín", pt: "Curinga" },
  stack: { en: "Stack", it: "Fiches", es: "Fichas", pt: "Fichas" },
  stake: { en: "Stake", it: "Puntata", es: "Apuesta", pt: "Aposta" },
  wallet: { en: "Wallet", it: "Portafoglio", es: "Monedero", pt: "Carteira" },
  seat: { en: "Seat {seat}", it: "Posto {seat}", es: "Asiento {seat}", pt: "Lugar {seat}" },
  round: { en: "Round {round}", it: "Mano {round}", es: "Ronda {round}", pt: "Rodada {round}" },
});
