// The header, signing in, and the ways back to the casino.

import { catalogue } from "../language.js";

export const shell = catalogue({
  language: { en: "Language", it: "Lingua", es: "Idioma", pt: "Idioma" },
  lobby: { en: "Sette lobby", it: "Sala di Sette", es: "Sala de Sette", pt: "Salão do Sette" },
  account: { en: "Account", it: "Conto", es: "Cuenta", pt: "Conta" },
  history: { en: "History", it: "Storico", es: "Historial", pt: "Histórico" },
  limits: { en: "Limits", it: "Limiti", es: "Límites", pt: "Limites" },
  deposit: { en: "Deposit", it: "Deposita", es: "Depositar", pt: "Depositar" },
  exit: { en: "Exit", it: "Esci", es: "Salir", pt: "Sair" },
  dismiss: { en: "Got it", it: "Ho capito", es: "Entendido", pt: "Entendi" },
  balanceUnknown: {
    en: "Balance unknown",
    it: "Saldo non noto",
    es: "Saldo desconocido",
    pt: "Saldo indisponível",
  },
  onItsWay: {
    en: "+{amount} on its way",
    it: "+{amount} in arrivo",
    es: "+{amount} en camino",
    pt: "+{amount} a caminho",
  },
  reconnecting: {
    en: "Reconnecting… The table's clock may still be running.",
    it: "Riconnessione… Al tavolo il tempo può continuare a scorrere.",
    es: "Reconectando… El reloj de la mesa puede seguir corriendo.",
    pt: "Reconectando… O relógio da mesa pode continuar correndo.",
  },
  sessionEnding: {
    en: "Your session at the casino is ending. Finish your hand, then open the game again.",
    it: "La tua sessione al casinò sta finendo. Finisci la mano, poi riapri il gioco.",
    es: "Tu sesión en el casino está terminando. Acaba la mano y vuelve a abrir el juego.",
    pt: "Sua sessão no cassino está terminando. Termine a mão e abra o jogo de novo.",
  },
  expiresAt: {
    en: "Your sign-in expires at {time}.",
    it: "Il tuo accesso scade alle ore {time}.",
    es: "Tu sesión caduca pronto ({time}).",
    pt: "Seu acesso expira em breve ({time}).",
  },
  playsOn: {
    en: "A hand that you still hold then plays on, as if your time had run out.",
    it: "Una mano ancora aperta prosegue, come se il tuo tempo fosse scaduto.",
    es: "Una mano aún abierta se sigue jugando, como si se te hubiera acabado el tiempo.",
    pt: "Uma mão ainda aberta continua, como se o seu tempo tivesse acabado.",
  },
  signInAgain: {
    en: "Sign in again",
    it: "Accedi di nuovo",
    es: "Volver a entrar",
    pt: "Entrar de novo",
  },
  signIn: { en: "Sign in", it: "Accedi", es: "Entrar", pt: "Entrar" },
  yourToken: {
    en: "Your token or link",
    it: "Il tuo token o link",
    es: "Tu token o enlace",
    pt: "Seu token ou link",
  },
  noToken: {
    en: "That is not a token, nor a link with one.",
    it: "Non è un token, né un link che ne contiene uno.",
    es: "Eso no es un token ni un enlace que lo contenga.",
    pt: "Isso não é um token nem um link que contenha um.",
  },
  paste: {
    en: "Paste the token or the link that this casino gave you. It is kept until you close this tab.",
    it: "Incolla il token o il link che ti ha dato il casinò. Resta salvato finché non chiudi questa scheda.",
    es: "Pega el token o el enlace que te dio el casino. Se guarda hasta que cierres esta pestaña.",
    pt: "Cole o token ou o link que o cassino lhe deu. Ele fica guardado até você fechar esta aba.",
  },
  sessionEnded: {
    en: "This session has ended. Open it from the casino again.",
    it: "Questa sessione è finita. Riaprila dal casinò.",
    es: "Esta sesión ha terminado. Vuelve a abrirla desde el casino.",
    pt: "Esta sessão terminou. Abra-a de novo pelo cassino.",
  },
  notSignedIn: {
    en: "This session is not signed in. Open it from the casino again.",
    it: "Non hai eseguito l'accesso. Riapri il gioco dal casinò.",
    es: "No has iniciado sesión. Vuelve a abrir el juego desde el casino.",
    pt: "Você não está conectado. Abra o jogo de novo pelo cassino.",
  },
  moneyIsSafe: {
    en: "A hand in play is played out, and money at a table goes back to its wallet.",
    it: "Una mano in corso viene portata a termine, e il denaro al tavolo torna nel portafoglio.",
    es: "Una mano en juego se juega hasta el final, y el dinero de la mesa vuelve al monedero.",
    pt: "Uma mão em jogo vai até o fim, e o dinheiro na mesa volta para a carteira.",
  },
  backToCasino: {
    en: "Back to the casino",
    it: "Torna al casinò",
    es: "Volver al casino",
    pt: "Voltar ao cassino",
  },
  exitTitle: {
    en: "Exit the game",
    it: "Esci dal gioco",
    es: "Salir del juego",
    pt: "Sair do jogo",
  },
  youHave: {
    en: "You have {amount} at {table}.",
    it: "Hai {amount} al tavolo {table}.",
    es: "Tienes {amount} en {table}.",
    pt: "Você tem {amount} em {table}.",
  },
  exitTerms: {
    en: "A bet that is down is played as if your time had run out. A seat that you keep is cashed out once you have been away for too long.",
    it: "Una puntata già fatta si gioca come se il tuo tempo fosse scaduto. Se tieni il posto, dopo una lunga assenza le fiches tornano nel portafoglio.",
    es: "Una apuesta ya hecha se juega como si se te hubiera acabado el tiempo. Si conservas el asiento, tras una ausencia larga tus fichas vuelven al monedero.",
    pt: "Uma aposta já feita é jogada como se o seu tempo tivesse acabado. Se você mantiver o lugar, após uma longa ausência as fichas voltam para a carteira.",
  },
  cashOutAndExit: {
    en: "Cash out and exit",
    it: "Incassa ed esci",
    es: "Cobrar y salir",
    pt: "Retirar as fichas e sair",
  },
  keepAndExit: {
    en: "Keep my seat and exit",
    it: "Tieni il posto ed esci",
    es: "Conservar el asiento y salir",
    pt: "Manter o lugar e sair",
  },
});
