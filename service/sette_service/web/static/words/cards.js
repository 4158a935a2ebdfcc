// The names of the cards.

import { catalogue } from "../language.js";

export const cards = catalogue({
  card: {
    en: "{rank} of {suit}",
    it: "{rank} di {suit}",
    es: "{rank} de {suit}",
    pt: "{rank} de {suit}",
  },
  hidden: { en: "face-down card", it: "carta coperta", es: "carta tapada", pt: "carta fechada" },
  secret: {
    en: "{card}, seen only by you",
    it: "{card}, visibile solo a te",
    es: "{card}, que solo ves tú",
    pt: "{card}, que só você vê",
  },
  wild: {
    en: "{card}, the wild card",
    it: "{card}, la matta",
    es: "{card}, el comodín",
    pt: "{card}, o curinga",
  },
  A: { en: "ace", it: "asso", es: "as", pt: "ás" },
  J: { en: "jack", it: "fante", es: "sota", pt: "valete" },
  Q: { en: "horse", it: "cavallo", es: "caballo", pt: "cavalo" },
  K: { en: "king", it: "re", es: "rey", pt: "rei" },
  d: { en: "coins", it: "denari", es: "oros", pt: "ouros" },
  h: { en: "cups", it: "coppe", es: "copas", pt: "copas" },
  s: { en: "swords", it: "spade", es: "espadas", pt: "espadas" },
  c: { en: "clubs", it: "bastoni", es: "bastos", pt: "paus" },
});
