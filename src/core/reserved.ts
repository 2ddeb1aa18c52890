export const STATE_INDEX = "tributary-state";
export const DEAD_LETTER_INDEX = "tributary-dead-letters";

export function isReservedIndex(name: string): boolean {
  return name === STATE_INDEX || name === DEAD_LETTER_INDEX;
}
