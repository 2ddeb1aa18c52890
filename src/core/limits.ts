export const MAX_RECORD_BYTES = 16 * 2 ** 20;
export const MAX_NESTING = 100;
/** Elasticsearch's own limit, past which it refuses the whole bulk request. */
export const MAX_ID_BYTES = 512;
