import type { estypes } from "@elastic/elasticsearch";
import type { SearchClient } from "./client.ts";

export type AliasAction = estypes.IndicesUpdateAliasesAction;

export const addAlias = (index: string, alias: string, options?: object): AliasAction => ({
  add: { ...options, index, alias },
});

/** Fails the whole change if the alias is gone. */
export const takeAlias = (index: string, alias: string): AliasAction => ({
  remove: { index, alias, must_exist: true },
});

/** All or nothing. */
export async function changeAliases(client: SearchClient, actions: AliasAction[]): Promise<void> {
  await client.api.indices.updateAliases({ actions });
}
