// The amount control.

import { catalogue } from "../language.js";

export const amounts = catalogue({
  less: { en: "Less", it: "Meno", es: "Menos", pt: "Menos" },
  more: { en: "More", it: "Più", es: "Más", pt: "Mais" },
  range: {
    en: "{least} to {most}",
    it: "da {least} a {most}",
    es: "de {least} a {most}",
    pt: "de {least} a {most}",
  },
  field: {
    en: "{label}: amount, {least} to {most}",
    it: "{label}: importo, da {least} a {most}",
    es: "{label}: importe, de {least} a {most}",
    pt: "{label}: valor, de {least} a {most}",
  },
  openField: {
    en: "{label}: amount",
    it: "{label}: importo",
    es: "{label}: importe",
    pt: "{label}: valor",
  },
  outOfRange: {
    en: "Choose an amount from {least} to {most}.",
    it: "Scegli un importo da {least} a {most}.",
    es: "Elige un importe de {least} a {most}.",
    pt: "Escolha um valor de {least} a {most}.",
  },
  format: {
    en: "Write it like {example}, with at most {places} decimals.",
    it: "Scrivilo come {example}, con al massimo {places} decimali.",
    es: "Escríbelo como {example}, con {places} decimales como máximo.",
    pt: "Escreva como {example}, com no máximo {places} casas decimais.",
  },
  formatWhole: {
    en: "Write a whole number, like {example}.",
    it: "Scrivi un numero intero, come {example}.",
    es: "Escribe un número entero, como {example}.",
    pt: "Escreva um número inteiro, como {example}.",
  },
  wholeChips: {
    en: "Use whole chips, with no decimals.",
    it: "Usa fiches intere, senza decimali.",
    es: "Usa fichas enteras, sin decimales.",
    pt: "Use fichas inteiras, sem casas decimais.",
  },
  wholeUnits: {
    en: "Use whole {currency}, with no decimals.",
    it: "Usa {currency} interi, senza decimali.",
    es: "Usa {currency} enteros, sin decimales.",
    pt: "Use {currency} inteiros, sem casas decimais.",
  },
  which: {
    en: "Which do you mean?",
    it: "Quale intendi?",
    es: "¿Cuál quieres decir?",
    pt: "Qual você quer dizer?",
  },
  decimals: {
    en: "{amount} (decimals)",
    it: "{amount} (decimali)",
    es: "{amount} (decimales)",
    pt: "{amount} (decimais)",
  },
  thousands: {
    en: "{amount} (thousands)",
    it: "{amount} (migliaia)",
    es: "{amount} (miles)",
    pt: "{amount} (milhares)",
  },
});
