// The results of scenarios, as text.

const verdictOf = ({ failure, refusal }) => (failure ? `FAILED, ${failure.kind}` : refusal ? "refused" : "passed");

const kindsOf = ({ kind, differences = [] }) => [...new Set([kind, ...differences.map((each) => each.kind)])];

export function progressLine(result) {
  const { seed, shape, comparisons, stalls } = result;
  const counts = `${comparisons.length} comparisons, ${stalls.length} stalls`;
  return `${new Date().toISOString()} seed ${seed}, ${shape.table ?? shape.source} to ${shape.target}: ${verdictOf(result)} (${counts})`;
}

export function failureReport({ seed, shape, spec, log, stalls, failure: { kind, differences = [], ...details } }) {
  const lines = (entries) => Object.entries(entries).map(([name, value]) => `  ${name}: ${JSON.stringify(value)}`);
  return [
    `Seed ${seed}: ${kind}`,
    ...lines({ shape, spec, events: log.join("; "), stalls }),
    ...differences.slice(0, 4).flatMap((difference) => lines({ difference })),
    ...lines(details),
  ].join("\n");
}

/** One line for each distinct text that `describe` gives, with its first few seeds. */
function grouped(results, describe) {
  const pairs = results.flatMap((result) => [describe(result) ?? []].flat().map((text) => [text, result.seed]));
  return [...Map.groupBy(pairs, ([text]) => text)]
    .sort(([, first], [, second]) => second.length - first.length)
    .map(
      ([text, all]) =>
        `  ${all.length} ${text} (seeds ${[...new Set(all.map(([, seed]) => seed))].slice(0, 8).join(", ")})`,
    );
}

function tally(names) {
  return [...Map.groupBy(names, String)].map(([name, all]) => `${all.length} ${name}`).join(", ");
}

export function summary(results) {
  const comparisons = results.flatMap((result) => result.comparisons);
  const documents = comparisons.reduce((sum, comparison) => sum + comparison.documents, 0);
  const compared = results.filter((result) => result.comparisons.length > 0);
  return [
    `${results.length} scenarios: ${tally(results.map((result) => verdictOf(result).split(",")[0]))}.`,
    `${comparisons.length} comparisons of ${documents} documents held.`,
    `Those in which status admitted a difference: ${tally(comparisons.flatMap(({ admissions }) => admissions))}.`,
    `Sources compared: ${tally(compared.map(({ shape }) => shape.table ?? shape.source))}.`,
    `File stores compared: ${tally(compared.flatMap(({ shape }) => shape.store ?? []))}.`,
    `Targets compared: ${tally(compared.map(({ shape }) => shape.target))}.`,
    `Events: ${tally(results.flatMap(({ events }) => events))}.`,
    "Refusals:",
    ...grouped(results, ({ refusal }) => refusal),
    "Runs that did not end Ready:",
    ...grouped(results, ({ stalls }) => stalls.map(({ reason }) => reason)),
    "Failures:",
    ...grouped(
      results,
      ({ failure, shape }) => failure && kindsOf(failure).map((kind) => `${kind}, from ${shape.table ?? shape.source}`),
    ),
  ].join("\n");
}
