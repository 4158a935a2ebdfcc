/**
 * Each call's service, and the fields that make it safe to send again.
 * @type {Record<string, [service: string, ...stamps: string[]]>}
 */
export declare const CALLS: Record<string, [service: string, ...stamps: string[]]>;
/**
 * The service of each call that is answered by a stream.
 * @type {Record<string, string>}
 */
export declare const STREAMS: Record<string, string>;
/**
 * Fields by number. The label is "repeated", "optional", or the name of a oneof.
 * @type {Record<string, Record<number, [name: string, type: string, label?: string]>>}
 */
export declare const MESSAGES: Record<string, Record<number, [name: string, type: string, label?: string]>>;
/** @type {Record<string, Record<number, string>>} */
export declare const ENUMS: Record<string, Record<number, string>>;
