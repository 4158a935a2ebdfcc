export type Scalar = {
    form: number;
    read: (raw: any) => any;
    write: (value: any) => any;
};
/**
 * @param {string} type The name of a message.
 * @param {Uint8Array} bytes
 * @param {any} message What came before: a message that is sent in parts is merged.
 * @returns {any}
 */
export declare function decode(type: string, bytes: Uint8Array, message?: any): any;
/**
 * Throws on a field that the message lacks, and on a number that its field cannot hold.
 * @param {string} type The name of a message.
 * @param {any} message
 * @returns {Uint8Array<ArrayBuffer>}
 */
export declare function encode(type: string, message: any): Uint8Array<ArrayBuffer>;
