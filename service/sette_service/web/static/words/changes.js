// A table's settings, as the items of a list of what has changed.

import { catalogue } from "../language.js";

export const changes = catalogue({
  changed: {
    en: "This table has changed: {terms}.",
    it: "Il tavolo è cambiato: {terms}.",
    es: "La mesa ha cambiado: {terms}.",
    pt: "A mesa mudou: {terms}.",
  },
  coming: {
    en: "From the next round: {terms}.",
    it: "Dalla prossima mano: {terms}.",
    es: "Desde la próxima ronda: {terms}.",
    pt: "A partir da próxima rodada: {terms}.",
  },
  name: {
    en: "the name is {name}",
    it: "il nome è {name}",
    es: "el nombre es {name}",
    pt: "o nome é {name}",
  },
  bets: {
    en: "bets are {stakes}",
    it: "le puntate sono {stakes}",
    es: "las apuestas son {stakes}",
    pt: "as apostas são {stakes}",
  },
  buyIn: {
    en: "a buy-in is {least} to {most}",
    it: "ci si siede con una somma da {least} a {most}",
    es: "la entrada es de {least} a {most}",
    pt: "a entrada é de {least} a {most}",
  },
  bankPrice: {
    en: "the bank sells for up to {most}",
    it: "il banco si vende fino a {most}",
    es: "la banca se vende por hasta {most}",
    pt: "a banca é vendida por até {most}",
  },
  toBet: {
    en: "you have {time} to bet",
    it: "hai {time} per puntare",
    es: "tienes {time} para apostar",
    pt: "você tem {time} para apostar",
  },
  toMove: {
    en: "you have {time} for each move",
    it: "hai {time} per ogni mossa",
    es: "tienes {time} para cada jugada",
    pt: "você tem {time} para cada jogada",
  },
  toDeal: {
    en: "the banker has {time} to deal",
    it: "il mazziere ha {time} per dare le carte",
    es: "la banca tiene {time} para repartir",
    pt: "a banca tem {time} para dar as cartas",
  },
  toCut: {
    en: "the wait for cuts is {time}",
    it: "l'attesa per il taglio è di {time}",
    es: "la espera para cortar es de {time}",
    pt: "a espera pelo corte é de {time}",
  },
  away: {
    en: "a seat is kept for {time} while you are away",
    it: "se ti assenti, il posto resta tuo per {time}",
    es: "si te ausentas, el asiento se guarda {time}",
    pt: "se você se ausentar, o lugar fica guardado por {time}",
  },
  roundLasts: {
    en: "a round lasts at least {time}",
    it: "una mano dura almeno {time}",
    es: "una ronda dura al menos {time}",
    pt: "uma rodada dura pelo menos {time}",
  },
  roundFree: {
    en: "a round has no least length",
    it: "una mano non ha durata minima",
    es: "una ronda no tiene duración mínima",
    pt: "uma rodada não tem duração mínima",
  },
  idle: {
    en: {
      one: "a seat is cashed out after one round without a bet",
      other: "a seat is cashed out after {count} rounds without a bet",
    },
    it: {
      one: "si perde il posto dopo una mano senza puntare",
      other: "si perde il posto dopo {count} mani senza puntare",
    },
    es: {
      one: "el asiento se pierde tras una ronda sin apostar",
      other: "el asiento se pierde tras {count} rondas sin apostar",
    },
    pt: {
      one: "o lugar é perdido após uma rodada sem apostar",
      other: "o lugar é perdido após {count} rodadas sem apostar",
    },
  },
  idleFree: {
    en: "you may keep a seat without betting",
    it: "puoi tenere il posto senza puntare",
    es: "puedes conservar el asiento sin apostar",
    pt: "você pode manter o lugar sem apostar",
  },
  rejoin: {
    en: "if you return within {time}, you bring the stack that you left with, up to the greatest buy-in",
    it: "se torni entro {time}, porti le fiches che avevi, fino al buy-in massimo",
    es: "si vuelves antes de {time}, traes las fichas que tenías, hasta la entrada máxima",
    pt: "se voltar em até {time}, você traz as fichas que tinha, até a entrada máxima",
  },
  rejoinFree: {
    en: "you may return with any buy-in",
    it: "puoi tornare con qualsiasi somma",
    es: "puedes volver con cualquier entrada",
    pt: "você pode voltar com qualquer entrada",
  },
});
