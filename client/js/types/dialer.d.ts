import type { PlaySocket } from "./play.js";
export declare class Dialer {
    #private;
    /** Called when a socket has been found to work. */
    onsocket: () => void;
    /**
     * @param {() => PlaySocket} connect
     * @param {(socket: PlaySocket) => Promise<unknown>} probe Makes a call. Some proxies pass the
     *   handshake and no frame, so only an answer, even a refusal, shows that a socket works.
     */
    constructor(connect: () => PlaySocket, probe: (socket: PlaySocket) => Promise<unknown>);
    /** @returns {PlaySocket | undefined} */
    get socket(): PlaySocket | undefined;
    /** Dials unless there is a socket, and waits briefly unless the last wait was in vain. */
    ready(): Promise<void>;
    stop(): void;
}
