// How an index differs from its manifest. Only what is declared is compared.
import { isDocument } from "../../core/json.ts";
import { ancestorsOf, fieldsByName, mappedFields, type Mappings } from "../../elasticsearch/mapped-fields.ts";
import { componentOf, differingSettings, flatSettings } from "../../elasticsearch/settings.ts";
import { declaredSettings, isEdited, type OwnedIndex } from "./owned-index.ts";
import type { EsIndex } from "./schema.ts";

interface Difference {
  /** Whether it needs a new index. The server may refuse other changes too. */
  isBreaking: boolean;
  text: string;
}

const STATIC_SETTING =
  /^index\.(number_of_shards|routing_partition_size|codec|mode|knn|(analysis|similarity|sort|store)\..*)$/;

/** Other types have defaults of their own, so only the server can judge their parameters. */
const COMMON_TYPE = /^(text|keyword|long|integer|short|byte|double|float|scaled_float|date|boolean|ip|object)$/;

/** The parameters that no server can update, with the defaults that it leaves out of a mapping. */
const FIXED_PARAMETERS = new Map<string, unknown>([
  ["analyzer", "default"],
  ["normalizer", undefined],
  ["index", true],
  ["store", false],
  ["doc_values", true],
  ["enabled", true],
  ["term_vector", "no"],
  ["scaling_factor", undefined],
  ["format", "strict_date_optional_time||epoch_millis"],
]);

const textOf = (value: unknown): string =>
  typeof value === "string" ? value : value === undefined || value === null ? "unset" : JSON.stringify(value);

const differs = (subject: string, live: unknown, declared: unknown, isBreaking: boolean): Difference => ({
  isBreaking,
  text: `${subject} is ${textOf(live)} in the index but ${textOf(declared)} in the spec.`,
});

/** The parameters that decide what is indexed, with their defaults. */
const INDEXING_PARAMETERS = { ignore_above: 2 ** 31 - 1, copy_to: [] };
/** The values of `dynamic` that accept an undeclared field, from the least searchable to the most. */
const DYNAMIC_LEVELS = ["false", "runtime", "true"];

const canonical = (value: unknown): string => [value].flat().map(String).sort().join();

type Changes = Generator<[field: string, text: string]>;

/** Mapping updates that a server accepts, but applies only to documents that are written afterwards. */
export function* unindexedChanges(declared: Mappings, live: Mappings): Changes {
  const liveFields = fieldsByName(live);
  const dynamicWithin = (objects: string[]): string =>
    canonical(
      [live, ...objects.map((name) => liveFields.get(name)?.definition)].findLast((each) => each?.dynamic !== undefined)
        ?.dynamic ?? true,
    );
  function* dynamicRaised(subject: string, objects: string[], { dynamic }: Mappings): Changes {
    const [before, after] = [dynamicWithin(objects), canonical(dynamic)];
    if (DYNAMIC_LEVELS.includes(before) && DYNAMIC_LEVELS.indexOf(after) > DYNAMIC_LEVELS.indexOf(before)) {
      yield [objects.at(-1) ?? "", `${subject} goes from dynamic: ${before} to ${after}.`];
    }
  }

  yield* dynamicRaised("The mapping", [], declared);
  for (const { name, type, definition } of mappedFields(declared)) {
    const [field, ancestors] = [liveFields.get(name), ancestorsOf(name)];
    if (field) {
      yield* dynamicRaised(`"${name}"`, [...ancestors, name], definition);
      for (const [parameter, usual] of Object.entries(INDEXING_PARAMETERS)) {
        const [before, after] = [field.definition, definition].map((each) => canonical(each[parameter] ?? usual));
        if (field.type === type && before !== after) yield [name, `The ${parameter} of "${name}" changes.`];
      }
      continue;
    }
    const parentType = liveFields.get(ancestors.at(-1) ?? "")?.type ?? "object";
    const dynamic = dynamicWithin(ancestors);
    const isRuntime = isDocument(live.runtime) && Object.hasOwn(live.runtime, name);
    const holdsNoValue = type === "alias" || (type === "object" && definition.dynamic === undefined);
    if (!["object", "nested"].includes(parentType)) {
      yield [name, `"${name}" is a new multi-field.`];
    } else if (!holdsNoValue && (isRuntime || dynamic === "false" || dynamic === "runtime")) {
      yield [name, `"${name}" is a new field whose values were stored but not indexed.`];
    } else if (definition.null_value !== undefined && dynamic !== "strict") {
      yield [name, `"${name}" is a new field with a null_value.`];
    }
  }
}

function* parameterDifferences(name: string, type: string, declared: Mappings, live: Mappings): Generator<Difference> {
  const fixed = COMMON_TYPE.test(type) ? [...FIXED_PARAMETERS.keys()] : [];
  for (const parameter of new Set([...Object.keys(declared), ...fixed])) {
    if (["type", "properties", "fields"].includes(parameter) || isDocument(declared[parameter])) continue;
    const fallback = parameter === "doc_values" ? type !== "text" : FIXED_PARAMETERS.get(parameter);
    const [before, after] = [live, declared].map((field) => field[parameter] ?? fallback);
    if (textOf(before) !== textOf(after)) {
      const isResized = ["dims", "dimension"].includes(parameter) && before !== undefined;
      yield differs(`The ${parameter} of "${name}"`, before, after, isResized || fixed.includes(parameter));
    }
  }
}

export function* mappingDifferences(declared: Mappings, live: Mappings, edited: boolean): Generator<Difference> {
  const liveFields = fieldsByName(live);
  const unindexed = new Map(edited ? unindexedChanges(declared, live) : []);
  for (const text of unindexed.values()) {
    yield { isBreaking: true, text: `${text} Existing documents must be indexed again.` };
  }
  for (const { name, type, definition } of mappedFields(declared)) {
    const field = liveFields.get(name);
    if (unindexed.has(name)) continue;
    if (!field) yield { isBreaking: false, text: `"${name}" is a new ${type} field.` };
    else if (field.type !== type) yield differs(`"${name}"`, field.type, type, edited);
    else if (edited) yield* parameterDifferences(name, type, definition, field.definition);
  }
}

function* settingDifferences(resource: EsIndex, index: OwnedIndex, edited: boolean): Generator<Difference> {
  const declared = flatSettings(declaredSettings(resource));
  const components = new Set(Object.keys(declared).map(componentOf));
  // An analyzer is declared whole, so an option that left it is a difference.
  const dropped = Object.keys(index.settings).filter(
    (name) => components.has(componentOf(name)) && !(name in declared),
  );
  const wanted = { ...Object.fromEntries(dropped.map((name) => [name, null])), ...declared };
  for (const [name, value] of Object.entries(differingSettings(wanted, index.settings))) {
    yield differs(name, index.settings[name], value, edited && STATIC_SETTING.test(name));
  }
  for (const name of index.meta.settings.filter((each) => !(each in wanted) && !STATIC_SETTING.test(each))) {
    yield { isBreaking: false, text: `${name} goes back to its default.` };
  }
}

export function differencesOf(resource: EsIndex, index: OwnedIndex, alias: string): Difference[] {
  const edited = isEdited(resource, index);
  return [
    ...(index.name === alias ? [{ isBreaking: true, text: `"${alias}" is an index, and must become an alias.` }] : []),
    ...mappingDifferences(resource.spec.mappings ?? {}, index.mappings, edited),
    ...settingDifferences(resource, index, edited),
  ];
}
