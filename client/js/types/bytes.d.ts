export type Bytes = Uint8Array<ArrayBuffer>;
/** @typedef {Uint8Array<ArrayBuffer>} Bytes */
/** @type {(text?: string) => Bytes} */
export declare const fromBase64: (text?: string) => Bytes;
/** @type {(bytes: Uint8Array) => string} */
export declare const toBase64: (bytes: Uint8Array) => string;
/** @type {(bytes: Uint8Array) => string} */
export declare const toHex: (bytes: Uint8Array) => string;
/** @type {(text: string) => Bytes} */
export declare const utf8: (text: string) => Bytes;
/** @type {(count: number) => Bytes} */
export declare const randomBytes: (count: number) => Bytes;
/** @param {...ArrayLike<number>} parts */
export declare function join(...parts: ArrayLike<number>[]): Uint8Array<ArrayBuffer>;
/** @param {number} number */
export declare function u32(number: number): Uint8Array<ArrayBuffer>;
/** @param {number | string | bigint} number */
export declare function u64(number: number | string | bigint): Uint8Array<ArrayBuffer>;
/**
 * A random UUID, also outside a secure context. The service unseats a barred player under one,
 * and at a table whose players used another form that would stand out.
 * @returns {string}
 */
export declare function uuid(): string;
