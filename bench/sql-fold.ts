// The first load of parents with their children folded in.
import { range, sum } from "../src/core/collections.ts";
import { LIMIT, limitOf } from "./limit.ts";
import { contest } from "./loads.ts";
import { printPeak, printRatio } from "./measure.ts";
import { pgsync, TUNED } from "./peers/pgsync.ts";
import { CHILDREN_EACH, documentOf, loadFrom, MAPPINGS, PARENTS, seeded } from "./posts.ts";

export async function sqlFold(stack, front, rounds) {
  await using postgres = await seeded("postgres", "bench", PARENTS);
  await using mysql = await seeded("mysql", "bench", PARENTS);
  console.log(`${PARENTS} parents with ${PARENTS * CHILDREN_EACH} children:`);
  const ids = range(PARENTS);
  const expected = {
    mappings: MAPPINGS,
    count: PARENTS,
    sums: { id: sum(ids, Number) },
    sample: documentOf(PARENTS - 1),
  };
  const peer = (settings) => (index, until) => pgsync(postgres, front, index, settings, until);
  const results = await contest({ stack, front, rounds }, expected, {
    [LIMIT]: limitOf(
      ids.map((id) => [id, JSON.stringify(documentOf(id))]),
      front,
    ),
    Tributary: loadFrom(postgres, front),
    "Tributary, from MySQL": loadFrom(mysql, front),
    PGSync: peer(),
    "PGSync, tuned": peer(TUNED),
  });

  for (const ours of ["Tributary", "Tributary, from MySQL"]) {
    printRatio(results, "wall", LIMIT, 1.15, ours);
    printPeak(results, 256, ours);
  }
  printRatio(results, "wall", "PGSync, tuned", 1 / 3);
  return results;
}
