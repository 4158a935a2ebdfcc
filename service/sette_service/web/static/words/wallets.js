// The wallet and its statement.

import { catalogue } from "../language.js";

export const wallets = catalogue({
  statement: { en: "Statement", it: "Movimenti", es: "Movimientos", pt: "Extrato" },
  when: { en: "When", it: "Quando", es: "Cuándo", pt: "Quando" },
  what: { en: "What", it: "Causale", es: "Concepto", pt: "Descrição" },
  amount: { en: "Amount", it: "Importo", es: "Importe", pt: "Valor" },
  balance: { en: "Balance", it: "Saldo", es: "Saldo", pt: "Saldo" },
  nothingYet: { en: "Nothing yet.", it: "Ancora niente.", es: "Todavía nada.", pt: "Nada ainda." },
  deposit: { en: "Deposit", it: "Deposito", es: "Depósito", pt: "Depósito" },
  withdrawal: { en: "Withdrawal", it: "Prelievo", es: "Retirada", pt: "Saque" },
  refund: {
    en: "Buy-in returned",
    it: "Buy-in restituito",
    es: "Entrada devuelta",
    pt: "Entrada devolvida",
  },
  gap: {
    en: "Net of records that were lost",
    it: "Saldo di registrazioni perse",
    es: "Neto de registros perdidos",
    pt: "Saldo de registros perdidos",
  },
  buyIn: { en: "Buy-in", it: "Buy-in", es: "Entrada", pt: "Entrada" },
  topUp: { en: "Top-up", it: "Ricarica", es: "Recarga", pt: "Recarga" },
  cashOut: { en: "Cash-out", it: "Incasso", es: "Cobro", pt: "Retirada da mesa" },
  adjustment: { en: "Adjustment", it: "Rettifica", es: "Ajuste", pt: "Ajuste" },
  transfer: { en: "Transfer", it: "Trasferimento", es: "Transferencia", pt: "Transferência" },
  comesBack: {
    en: "A stack comes back here when you leave its table.",
    it: "Le fiches tornano qui quando lasci il tavolo.",
    es: "Las fichas vuelven aquí cuando dejas la mesa.",
    pt: "As fichas voltam para cá quando você sai da mesa.",
  },
  noMoney: {
    en: "You have no money here yet.",
    it: "Qui non hai ancora denaro.",
    es: "Todavía no tienes dinero aquí.",
    pt: "Você ainda não tem dinheiro aqui.",
  },
  unknown: {
    en: "The casino did not give your balance just now. Your money is not affected.",
    it: "Il casinò non ha comunicato il tuo saldo. Il tuo denaro non ne risente.",
    es: "El casino no ha comunicado tu saldo. Tu dinero no se ve afectado.",
    pt: "O cassino não informou o seu saldo. Seu dinheiro não é afetado.",
  },
  frozen: {
    en: "This wallet is frozen for a check. Ask the casino's support.",
    it: "Questo portafoglio è bloccato per un controllo. Contatta l'assistenza del casinò.",
    es: "Este monedero está bloqueado por una revisión. Contacta con el soporte del casino.",
    pt: "Esta carteira está bloqueada para uma verificação. Fale com o suporte do cassino.",
  },
  inTransit: {
    en: "{amount} is on its way to a table.",
    it: "In viaggio verso un tavolo: {amount}.",
    es: "En camino a una mesa: {amount}.",
    pt: "A caminho de uma mesa: {amount}.",
  },
  casinoKeeps: {
    en: "The casino keeps this balance, and its statement.",
    it: "Questo saldo e i suoi movimenti sono tenuti dal casinò.",
    es: "El casino lleva este saldo y sus movimientos.",
    pt: "O cassino mantém este saldo e o extrato.",
  },
  betWaits: {
    en: "A buy-in of {amount} waits for the casino's answer.",
    it: "Un buy-in di {amount} attende la risposta del casinò.",
    es: "Una entrada de {amount} espera la respuesta del casino.",
    pt: "Uma entrada de {amount} aguarda a resposta do cassino.",
  },
  winWaits: {
    en: "{amount} is on its way to your balance.",
    it: "In arrivo sul tuo saldo: {amount}.",
    es: "En camino a tu saldo: {amount}.",
    pt: "A caminho do seu saldo: {amount}.",
  },
  rollbackWaits: {
    en: "A buy-in of {amount} is being undone.",
    it: "Un buy-in di {amount} è in fase di annullamento.",
    es: "Se está anulando una entrada de {amount}.",
    pt: "Uma entrada de {amount} está sendo estornada.",
  },
  stuck: {
    en: "The casino has not accepted it. It is kept for you; ask their support.",
    it: "Il casinò non ha accettato l'operazione. Il denaro resta tuo: contatta l'assistenza.",
    es: "El casino no ha aceptado la operación. El dinero sigue siendo tuyo: contacta con su soporte.",
    pt: "O cassino não aceitou a operação. O dinheiro continua seu: fale com o suporte.",
  },
});
