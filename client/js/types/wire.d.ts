export declare const [VARINT, FIXED_64, DELIMITED, FIXED_32]: [number, number, number, number];
export declare class Reader {
    #private;
    /** @param {Uint8Array} bytes */
    constructor(bytes: Uint8Array);
    /** @returns {boolean} */
    get isDone(): boolean;
    /** @returns {{number: number, form: number, raw: any}} `raw` is a varint's bigint, or bytes. */
    field(): {
        number: number;
        form: number;
        raw: any;
    };
    /** @type {(form: number) => Generator<bigint | Uint8Array>} */
    packed(form: number): Generator<bigint | Uint8Array<ArrayBufferLike>, any, any>;
}
/**
 * Reads a message into the shape that JSON would give it. A schema maps field numbers to
 * `[name, type]`; a type is "int", "text", "bytes", a schema, or one of those in a list.
 * @param {Uint8Array} bytes
 * @param {Record<number, any[]>} schema
 * @returns {any}
 */
export declare function decode(bytes: Uint8Array, schema: Record<number, any[]>): any;
