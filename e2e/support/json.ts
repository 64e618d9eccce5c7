/** Tests read whatever field of an object they assert on. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Json = any;
