// The lobby.

import { catalogue } from "../language.js";

export const lobby = catalogue({
  motto: {
    en: "Closest to 7½ wins. Every shuffle can be checked, right here in your browser.",
    it: "Vince chi si avvicina di più a 7½. Puoi verificare ogni mescolata qui, nel tuo browser.",
    es: "Gana quien más se acerca a 7½. Puedes comprobar cada barajado aquí, en tu navegador.",
    pt: "Ganha quem chega mais perto de 7½. Você pode conferir cada embaralhamento aqui, no navegador.",
  },
  allGames: { en: "All games", it: "Tutti i giochi", es: "Todos los juegos", pt: "Todos os jogos" },
  yourSeats: { en: "Your seats", it: "I tuoi posti", es: "Tus asientos", pt: "Seus lugares" },
  finding: {
    en: "Finding the tables…",
    it: "Cerco i tavoli…",
    es: "Buscando las mesas…",
    pt: "Procurando as mesas…",
  },
  more: { en: "Show more", it: "Mostra altri", es: "Mostrar más", pt: "Mostrar mais" },
  noneOpen: {
    en: "No table is open just now.",
    it: "Al momento non ci sono tavoli aperti.",
    es: "Ahora no hay ninguna mesa abierta.",
    pt: "Nenhuma mesa está aberta agora.",
  },
  outOfReach: {
    en: "The service is out of reach. This list will catch up by itself.",
    it: "Il servizio non è raggiungibile. L'elenco si aggiornerà da solo.",
    es: "No hay conexión con el servicio. La lista se actualizará sola.",
    pt: "O serviço está inacessível. A lista se atualizará sozinha.",
  },
  seated: {
    en: "You have a seat at {table}, with {amount}.",
    it: "Hai un posto al tavolo {table}, con {amount}.",
    es: "Tienes asiento en {table}, con {amount}.",
    pt: "Você tem um lugar em {table}, com {amount}.",
  },
  leaving: {
    en: "You are leaving {table}, with {amount}.",
    it: "Stai lasciando il tavolo {table}, con {amount}.",
    es: "Estás dejando {table}, con {amount}.",
    pt: "Você está saindo de {table}, com {amount}.",
  },
  youSitHere: {
    en: "You sit here",
    it: "Il tuo posto è qui",
    es: "Tu asiento está aquí",
    pt: "Seu lugar é aqui",
  },
  backToSeat: {
    en: "Back to your seat",
    it: "Torna al tuo posto",
    es: "Volver a tu asiento",
    pt: "Voltar ao seu lugar",
  },
  playWith: {
    en: "Play with {amount}",
    it: "Gioca con {amount}",
    es: "Jugar con {amount}",
    pt: "Jogar com {amount}",
  },
  otherAmount: {
    en: "Other amount…",
    it: "Altro importo…",
    es: "Otro importe…",
    pt: "Outro valor…",
  },
  leastBuyIn: {
    en: "Buy in from {amount}",
    it: "Buy-in da {amount}",
    es: "Entrada desde {amount}",
    pt: "Entrada a partir de {amount}",
  },
  holdsOnly: {
    en: "Your wallet holds only {amount}.",
    it: "Nel portafoglio hai solo {amount}.",
    es: "Solo tienes {amount} en el monedero.",
    pt: "Você só tem {amount} na carteira.",
  },
  limitLeaves: {
    en: "Your limits leave only {amount}.",
    it: "I tuoi limiti consentono solo {amount}.",
    es: "Tus límites solo permiten {amount}.",
    pt: "Seus limites só permitem {amount}.",
  },
  playing: {
    en: "{count} playing now",
    it: "{count} in gioco ora",
    es: "{count} jugando ahora",
    pt: "{count} jogando agora",
  },
  nobody: {
    en: "Nobody is playing yet",
    it: "Non gioca ancora nessuno",
    es: "Todavía no juega nadie",
    pt: "Ninguém está jogando ainda",
  },
  alone: {
    en: "Play alone against the house",
    it: "Solo tu contro la casa",
    es: "Juega a solas contra la casa",
    pt: "Só você contra a casa",
  },
  people: {
    en: { one: "{count} person", other: "{count} people" },
    it: { one: "{count} persona", other: "{count} persone" },
    es: { one: "{count} persona", other: "{count} personas" },
    pt: { one: "{count} pessoa", other: "{count} pessoas" },
  },
  bots: {
    en: { one: "{count} bot", other: "{count} bots" },
    it: { one: "{count} bot", other: "{count} bot" },
    es: { one: "{count} bot", other: "{count} bots" },
    pt: { one: "{count} bot", other: "{count} bots" },
  },
  free: {
    en: { one: "{count} seat free", other: "{count} seats free" },
    it: { one: "{count} posto libero", other: "{count} posti liberi" },
    es: { one: "{count} asiento libre", other: "{count} asientos libres" },
    pt: { one: "{count} lugar livre", other: "{count} lugares livres" },
  },
  closing: { en: "closing", it: "in chiusura", es: "cerrando", pt: "fechando" },
  full: { en: "full", it: "al completo", es: "llena", pt: "lotada" },
  paused: { en: "paused", it: "in pausa", es: "en pausa", pt: "em pausa" },
  rules: { en: "Rules", it: "Regole", es: "Reglas", pt: "Regras" },
  rulesOf: {
    en: "Rules of {table}",
    it: "Regole di {table}",
    es: "Reglas de {table}",
    pt: "Regras de {table}",
  },
});
