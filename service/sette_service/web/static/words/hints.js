// Why a move is not offered, and what will become of a seat.

import { catalogue } from "../language.js";

export const hints = catalogue({
  topUp: {
    en: "Add to my stack",
    it: "Aggiungi fiches",
    es: "Añadir fichas",
    pt: "Adicionar fichas",
  },
  welcome: {
    en: "I am willing to bank",
    it: "Posso tenere il banco",
    es: "Puedo ser la banca",
    pt: "Posso ser a banca",
  },
  closing: {
    en: "The table closes after this round.",
    it: "Il tavolo chiude dopo questa mano.",
    es: "La mesa cierra tras esta ronda.",
    pt: "A mesa fecha depois desta rodada.",
  },
  pauseFollows: {
    en: "A pause follows this round.",
    it: "Dopo questa mano ci sarà una pausa.",
    es: "Tras esta ronda habrá una pausa.",
    pt: "Depois desta rodada haverá uma pausa.",
  },
  paused: {
    en: "The operator or the service has stopped new rounds for now.",
    it: "Il gestore o il servizio ha sospeso per ora le nuove mani.",
    es: "El operador o el servicio ha detenido por ahora las nuevas rondas.",
    pt: "O operador ou o serviço suspendeu novas rodadas por enquanto.",
  },
  pausedFor: {
    en: "The operator's reason for the pause: {reason}",
    it: "Il motivo della pausa, secondo il gestore: {reason}",
    es: "El motivo de la pausa, según el operador: {reason}",
    pt: "O motivo da pausa, segundo o operador: {reason}",
  },
  barred: {
    en: "Your account is closed to new play. You can finish this hand without staking more, and are then cashed out.",
    it: "Il tuo conto è chiuso a nuove giocate. Puoi finire questa mano senza puntare altro, poi le fiches tornano nel portafoglio.",
    es: "Tu cuenta no admite más juego. Puedes acabar esta mano sin apostar más, y luego tus fichas vuelven al monedero.",
    pt: "Sua conta está fechada para novas apostas. Você pode terminar esta mão sem apostar mais, e depois as fichas voltam para a carteira.",
  },
  leaving: {
    en: "You leave when this round ends, and your stack then goes back to your wallet.",
    it: "Ti alzi alla fine di questa mano, e le fiches tornano nel tuo portafoglio.",
    es: "Te levantas al acabar esta ronda, y tus fichas vuelven a tu monedero.",
    pt: "Você sai no fim desta rodada, e suas fichas voltam para a carteira.",
  },
  satOut: {
    en: "You were sat out, because you missed several rounds running.",
    it: "Sei fuori dal gioco perché hai saltato più mani di fila.",
    es: "Estás ausente porque dejaste pasar varias rondas seguidas.",
    pt: "Você ficou de fora porque deixou passar várias rodadas seguidas.",
  },
  sittingOut: {
    en: "You are dealt no cards while you sit out.",
    it: "Finché resti fuori non ricevi carte.",
    es: "Mientras estés ausente no recibes cartas.",
    pt: "Enquanto estiver de fora, você não recebe cartas.",
  },
  awayUntil: {
    en: "Sit back in before {time}, or your seat is cashed out.",
    it: "Torna a giocare prima delle {time}, o perdi il posto e le fiches tornano nel portafoglio.",
    es: "Vuelve a jugar antes de las {time}, o pierdes el asiento y tus fichas vuelven al monedero.",
    pt: "Volte a jogar antes das {time}, ou você perde o lugar e as fichas voltam para a carteira.",
  },
  waitUntil: {
    en: "If no round can start by {time}, your seat is cashed out.",
    it: "Se non si può giocare entro le {time}, le tue fiches tornano nel portafoglio.",
    es: "Si no se puede jugar antes de las {time}, tus fichas vuelven al monedero.",
    pt: "Se não der para jogar até as {time}, suas fichas voltam para a carteira.",
  },
  idle: {
    en: {
      one: "Your seat is cashed out after one more round without a bet.",
      other: "Your seat is cashed out after {count} more rounds without a bet.",
    },
    it: {
      one: "Perdi il posto dopo un'altra mano senza puntare.",
      other: "Perdi il posto dopo altre {count} mani senza puntare.",
    },
    es: {
      one: "Pierdes el asiento tras una ronda más sin apostar.",
      other: "Pierdes el asiento tras {count} rondas más sin apostar.",
    },
    pt: {
      one: "Você perde o lugar após mais uma rodada sem apostar.",
      other: "Você perde o lugar após mais {count} rodadas sem apostar.",
    },
  },
  pending: {
    en: "Your top-up of {amount} joins your stack when this round ends.",
    it: "La ricarica di {amount} si aggiunge alle fiches a fine mano.",
    es: "Tu recarga de {amount} se suma a tus fichas al acabar la ronda.",
    pt: "Sua recarga de {amount} entra nas fichas no fim da rodada.",
  },
  noBet: {
    en: "You cannot bet: your stack is below the least bet of {least}.",
    it: "Non puoi puntare: le fiches non bastano per il minimo di {least}.",
    es: "No puedes apostar: tus fichas no llegan al mínimo de {least}.",
    pt: "Você não pode apostar: suas fichas não chegam ao mínimo de {least}.",
  },
  bankYourself: {
    en: "With a large enough stack, you could hold the bank yourself.",
    it: "Con abbastanza fiches potresti tenere tu il banco.",
    es: "Con fichas suficientes podrías ser tú la banca.",
    pt: "Com fichas suficientes, você poderia ser a banca.",
  },
  notInRound: {
    en: "You are not in this round. You can bet in the next.",
    it: "Non sei in questa mano. Puoi puntare nella prossima.",
    es: "No juegas esta ronda. Puedes apostar en la siguiente.",
    pt: "Você não está nesta rodada. Pode apostar na próxima.",
  },
  bankCaps: {
    en: "The bank can cover a stake of only {most} just now.",
    it: "Ora il banco può coprire una puntata di soli {most}.",
    es: "Ahora la banca solo puede cubrir una apuesta de {most}.",
    pt: "Agora a banca só pode cobrir uma aposta de {most}.",
  },
  stackCaps: {
    en: "Your stack allows a stake of only {most}.",
    it: "Le tue fiches permettono una puntata di soli {most}.",
    es: "Tus fichas solo permiten una apuesta de {most}.",
    pt: "Suas fichas só permitem uma aposta de {most}.",
  },
  stakeLater: {
    en: "You put down {least} now, and name your whole stake when you have seen your card.",
    it: "Ora metti {least}, e scegli la puntata totale dopo aver visto la carta.",
    es: "Ahora pones {least}, y eliges la apuesta total tras ver tu carta.",
    pt: "Agora você põe {least}, e escolhe a aposta total depois de ver a carta.",
  },
  stakeCounts: {
    en: "The {least} that you have put down is part of it.",
    it: "La somma già messa, {least}, è compresa nel totale.",
    es: "Lo que ya pusiste, {least}, cuenta en el total.",
    pt: "O que você já pôs, {least}, conta no total.",
  },
  packEmpty: {
    en: "No card is left to draw.",
    it: "Non ci sono più carte.",
    es: "No quedan cartas.",
    pt: "Não há mais cartas.",
  },
  splitStack: {
    en: "A split needs another {stake} in your stack.",
    it: "Per dividere servono altri {stake} in fiches.",
    es: "Para separar necesitas otros {stake} en fichas.",
    pt: "Para dividir, você precisa de mais {stake} em fichas.",
  },
  splitBank: {
    en: "You cannot split: the bank cannot cover another {stake}.",
    it: "Non puoi dividere: il banco non può coprire altri {stake}.",
    es: "No puedes separar: la banca no puede cubrir otros {stake}.",
    pt: "Você não pode dividir: a banca não pode cobrir mais {stake}.",
  },
  raiseTop: {
    en: "You cannot raise: your stake is the table's greatest.",
    it: "Non puoi rilanciare: la tua puntata è già la massima.",
    es: "No puedes subir: tu apuesta ya es la máxima.",
    pt: "Você não pode subir: sua aposta já é a máxima.",
  },
  raiseBank: {
    en: "You cannot raise: the bank can cover no more.",
    it: "Non puoi rilanciare: il banco non può coprire altro.",
    es: "No puedes subir: la banca no puede cubrir más.",
    pt: "Você não pode subir: a banca não pode cobrir mais.",
  },
  raiseStack: {
    en: "You cannot raise: your stack is empty.",
    it: "Non puoi rilanciare: non hai più fiches.",
    es: "No puedes subir: no te quedan fichas.",
    pt: "Você não pode subir: suas fichas acabaram.",
  },
  faceUp: {
    en: "Your first draw was face up, so the rest are too.",
    it: "La prima carta chiesta era scoperta, quindi lo sono anche le altre.",
    es: "La primera carta que pediste fue descubierta, así que las demás también.",
    pt: "A primeira carta pedida foi aberta, então as outras também são.",
  },
  buyShort: {
    en: "To pay the price and fund the bank, you need a stack of {needed}.",
    it: "Per pagare il prezzo e coprire il banco servono {needed} in fiches.",
    es: "Para pagar el precio y cubrir la banca necesitas {needed} en fichas.",
    pt: "Para pagar o preço e cobrir a banca, você precisa de {needed} em fichas.",
  },
  buyRefused: {
    en: "You cannot buy the bank while you refuse it.",
    it: "Non puoi comprare il banco finché lo rifiuti.",
    es: "No puedes comprar la banca mientras la rechaces.",
    pt: "Você não pode comprar a banca enquanto a recusa.",
  },
  noBuyer: {
    en: "You cannot sell the bank: nobody else will take it.",
    it: "Non puoi vendere il banco: nessun altro lo vuole.",
    es: "No puedes vender la banca: nadie más la quiere.",
    pt: "Você não pode vender a banca: ninguém mais a quer.",
  },
  justSold: {
    en: "The bank was just sold, so a round must be dealt before it is sold again.",
    it: "Il banco è appena stato venduto: va giocata una mano prima di rivenderlo.",
    es: "La banca se acaba de vender: hay que jugar una ronda antes de revenderla.",
    pt: "A banca acabou de ser vendida: é preciso jogar uma rodada antes de revendê-la.",
  },
});
