// The indices that Tributary keeps for itself: those of state, dead letters and embeddings for each namespace.

/** Earlier releases kept every namespace in one index under each of these names. They are now prefixes. */
export const STATE_INDEX = "tributary-state";
export const DEAD_LETTER_INDEX = "tributary-dead-letters";

const PREFIXES = [STATE_INDEX, DEAD_LETTER_INDEX];

/** The namespace in a resource's `identityOf`. Counted from the end: an installation's name may hold a slash. */
export const namespaceOf = (identity: string): string => identity.split("/").at(-3) ?? "";

export const stateIndexOf = (identity: string): string => `${STATE_INDEX}-${namespaceOf(identity)}`;
/** No namespace's name holds an underscore, so this is no other namespace's state. */
export const embeddingIndexOf = (identity: string): string => `${stateIndexOf(identity)}_embeddings`;
export const deadLetterIndexOf = (identity: string): string => `${DEAD_LETTER_INDEX}-${namespaceOf(identity)}`;

export function isReservedIndex(name: string): boolean {
  return PREFIXES.some((prefix) => name === prefix || name.startsWith(`${prefix}-`));
}

/** A query that keeps our own indices out of a search, whatever pattern or alias reached them. */
export const OUTSIDE_RESERVED = {
  bool: {
    must_not: [{ terms: { _index: PREFIXES } }, ...PREFIXES.map((name) => ({ prefix: { _index: `${name}-` } }))],
  },
};
