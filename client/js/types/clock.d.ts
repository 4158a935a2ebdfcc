/** The service's time, as its answers show it. This device's own clock may be wrong by hours. */
export declare class Clock {
    #private;
    nowMs(): number;
    /**
     * A view from a stream may have lain unread, so only a fresh one can put the clock back.
     * @param {string | undefined} nowMs
     * @param {{fresh: boolean}} how
     */
    saw(nowMs: string | undefined, { fresh }: {
        fresh: boolean;
    }): void;
}
