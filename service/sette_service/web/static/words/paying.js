// Buy-ins and top-ups.

import { catalogue } from "../language.js";

export const paying = catalogue({
  topUp: { en: "Top up", it: "Ricarica", es: "Recargar", pt: "Recarregar" },
  takeSeat: { en: "Take a seat", it: "Siediti", es: "Sentarse", pt: "Sentar-se" },
  add: { en: "Add", it: "Aggiungi", es: "Añadir", pt: "Adicionar" },
  addSum: {
    en: "Add {amount}",
    it: "Aggiungi {amount}",
    es: "Añadir {amount}",
    pt: "Adicionar {amount}",
  },
  sit: { en: "Sit down with", it: "Siediti con", es: "Sentarse con", pt: "Sentar-se com" },
  sitWith: {
    en: "Sit down with {amount}",
    it: "Siediti con {amount}",
    es: "Sentarse con {amount}",
    pt: "Sentar-se com {amount}",
  },
  choose: {
    en: "Choose {amount}",
    it: "Scegli {amount}",
    es: "Elegir {amount}",
    pt: "Escolher {amount}",
  },
  paying: { en: "Paying…", it: "Pagamento in corso…", es: "Pagando…", pt: "Pagando…" },
  tryAgain: { en: "Try again", it: "Riprova", es: "Reintentar", pt: "Tentar de novo" },
  holds: {
    en: "Your wallet holds {amount}.",
    it: "Nel portafoglio hai {amount}.",
    es: "Tienes {amount} en el monedero.",
    pt: "Você tem {amount} na carteira.",
  },
  noBalance: {
    en: "The casino did not give your balance just now.",
    it: "Il casinò non ha comunicato il tuo saldo.",
    es: "El casino no ha comunicado tu saldo.",
    pt: "O cassino não informou o seu saldo.",
  },
  stackFull: {
    en: "Your stack is as large as this table allows.",
    it: "Hai già il massimo di fiches per questo tavolo.",
    es: "Ya tienes el máximo de fichas de esta mesa.",
    pt: "Você já tem o máximo de fichas desta mesa.",
  },
  leastIs: {
    en: "That is too little. You need at least {amount}.",
    it: "Non basta. Servono almeno {amount}.",
    es: "No es suficiente. Necesitas al menos {amount}.",
    pt: "Não é suficiente. Você precisa de pelo menos {amount}.",
  },
  buyInPending: {
    en: "Your buy-in of {amount} at {table} is pending. It will be charged once at most.",
    it: "Il tuo buy-in di {amount} al tavolo {table} è in sospeso. Sarà addebitato al massimo una volta.",
    es: "Tu entrada de {amount} en {table} está pendiente. Se cobrará una vez como máximo.",
    pt: "Sua entrada de {amount} em {table} está pendente. Será cobrada no máximo uma vez.",
  },
  topUpPending: {
    en: "Your top-up of {amount} at {table} is pending. It will be charged once at most.",
    it: "La tua ricarica di {amount} al tavolo {table} è in sospeso. Sarà addebitata al massimo una volta.",
    es: "Tu recarga de {amount} en {table} está pendiente. Se cobrará una vez como máximo.",
    pt: "Sua recarga de {amount} em {table} está pendente. Será cobrada no máximo uma vez.",
  },
  buyInPaid: {
    en: "Your buy-in of {amount} at {table} went through.",
    it: "Il tuo buy-in di {amount} al tavolo {table} è andato a buon fine.",
    es: "Tu entrada de {amount} en {table} se ha realizado.",
    pt: "Sua entrada de {amount} em {table} foi concluída.",
  },
  topUpPaid: {
    en: "Your top-up of {amount} at {table} went through.",
    it: "La tua ricarica di {amount} al tavolo {table} è andata a buon fine.",
    es: "Tu recarga de {amount} en {table} se ha realizado.",
    pt: "Sua recarga de {amount} em {table} foi concluída.",
  },
  buyInUnpaid: {
    en: "Your buy-in of {amount} at {table} did not go through.",
    it: "Il tuo buy-in di {amount} al tavolo {table} non è riuscito.",
    es: "Tu entrada de {amount} en {table} no se ha realizado.",
    pt: "Sua entrada de {amount} em {table} não foi concluída.",
  },
  topUpUnpaid: {
    en: "Your top-up of {amount} at {table} did not go through.",
    it: "La tua ricarica di {amount} al tavolo {table} non è riuscita.",
    es: "Tu recarga de {amount} en {table} no se ha realizado.",
    pt: "Sua recarga de {amount} em {table} não foi concluída.",
  },
  wasSeated: {
    en: "You have a seat at {table}. The wallet shows what you paid for it.",
    it: "Hai un posto al tavolo {table}. Il portafoglio mostra quanto hai pagato.",
    es: "Tienes asiento en {table}. El monedero muestra lo que pagaste.",
    pt: "Você tem um lugar em {table}. A carteira mostra quanto você pagou.",
  },
  inDoubt: {
    en: "Your payment of {amount} at {table} got no clear answer. Look at your wallet before you pay again.",
    it: "Il pagamento di {amount} al tavolo {table} non ha avuto una risposta chiara. Controlla il portafoglio prima di pagare di nuovo.",
    es: "Tu pago de {amount} en {table} no tuvo una respuesta clara. Mira el monedero antes de volver a pagar.",
    pt: "Seu pagamento de {amount} em {table} não teve resposta clara. Confira a carteira antes de pagar de novo.",
  },
  lookFirst: {
    en: "Something went wrong on our side. Look at your wallet before you pay again.",
    it: "C'è stato un problema da parte nostra. Controlla il portafoglio prima di pagare di nuovo.",
    es: "Algo falló por nuestra parte. Mira el monedero antes de volver a pagar.",
    pt: "Algo deu errado do nosso lado. Confira a carteira antes de pagar de novo.",
  },
  expired: {
    en: "It took too long to arrive, so nothing was charged.",
    it: "La richiesta è arrivata troppo tardi, quindi non è stato addebitato nulla.",
    es: "La solicitud llegó demasiado tarde, así que no se cobró nada.",
    pt: "O pedido chegou tarde demais, então nada foi cobrado.",
  },
});
