// Which fields each step reads and writes, for the analyses that follow a value through the steps.
import { metaFieldOf } from "../api/embed.ts";
import type { TransformSpec } from "../api/transforms.ts";
import type { ColumnType } from "../core/records.ts";
import { dissectedFields } from "./dissect.ts";
import { fieldsReadBy } from "./expression.ts";
import { fieldWithin } from "./extraction.ts";
import { placeFields } from "./geoip.ts";
import { capturesOf } from "./grok.ts";
import { targetsOf } from "./lookup.ts";
import { agentFields } from "./user-agent.ts";

/** What a step makes of a text in one field. */
export interface Extraction {
  field: string;
  target?: string;
  /** The fields that it is known to set. */
  outputs: { name: string; type?: ColumnType }[];
  /** Whether the text can name further fields within `target`. */
  isOpen: boolean;
}

const CAPTURED = { string: undefined, integer: "integer", float: "number" } as const;

export function extractionOf({ grok, dissect, kv, csv, geoip, userAgent }: TransformSpec): Extraction | undefined {
  const spec = grok ?? dissect ?? kv ?? csv ?? geoip ?? userAgent;
  if (!spec) return undefined;
  const { field, target } = spec;
  const of = (outputs: Extraction["outputs"], isOpen = false): Extraction => ({ field, target, outputs, isOpen });
  const named = (names: string[] = []): Extraction["outputs"] => names.map((name) => ({ name }));
  if (grok) {
    return of(
      capturesOf(grok).map(({ field: { name }, type, isAddress }) => ({
        name,
        type: isAddress && grok.names === "ECS" && name.endsWith(".ip") ? "ip" : CAPTURED[type],
      })),
    );
  }
  if (dissect) return of(named(dissectedFields(dissect)), !dissectedFields(dissect));
  if (csv) return of(named(csv.columns?.map((name) => fieldWithin(target, name).name)), true);
  if (geoip) return of(placeFields(geoip).map(({ field: { name }, type }) => ({ name, type })));
  if (userAgent) return of(named(agentFields(userAgent).map(({ field: { name } }) => name)));
  return of([], true);
}

/** The whole document, as a field's name. */
export const ROOT = ".";

/** The value of the field `to` may come from those of `from`. */
export interface Flow {
  from: string[];
  to: string;
}

export const isWithin = (name: string, outer: string): boolean =>
  outer === ROOT || name === outer || name.startsWith(`${outer}.`);
export const overlaps = (first: string, second: string): boolean => isWithin(first, second) || isWithin(second, first);

/** The fields whose values an expression may use. */
export function sourcesOf(expression: string | undefined): string[] {
  if (expression === undefined) return [];
  return fieldsReadBy(expression, "doc") ?? [ROOT];
}

/** Everything that a step writes, but for the tags of a failure. */
export function flowsOf(spec: TransformSpec): Flow[] {
  const { set = {}, rename = {}, convert = {}, parseJson, date, dictionary, split, dedot, hash, mask } = spec;
  const extraction = extractionOf(spec);
  if (extraction) {
    const { field, target = ROOT, outputs, isOpen } = extraction;
    return (isOpen ? [target] : outputs.map(({ name }) => name)).map((to) => ({ from: [field], to }));
  }
  if (spec.lookup) {
    const from = Object.values(spec.lookup.key).flatMap(sourcesOf);
    return targetsOf(spec.lookup).map((to) => ({ from, to }));
  }
  if (spec.embed) {
    const from = [spec.embed.text, spec.embed.passages?.prefix].flatMap(sourcesOf);
    return [spec.embed.target, metaFieldOf(spec.embed)].map((to) => ({ from, to }));
  }
  const single = parseJson ?? date ?? dictionary ?? split;
  if (single) {
    const others = [date?.timeZoneField ?? [], sourcesOf(date?.yearFrom ?? dictionary?.default)].flat();
    return [{ from: [single.field, ...others], to: single.target ?? single.field }];
  }
  const inPlace = (hash ?? mask)?.fields ?? (dedot ? (dedot.fields ?? [ROOT]) : Object.keys(convert));
  return [
    ...inPlace.map((name) => ({ from: [name], to: name })),
    ...Object.entries(rename).map(([from, to]) => ({ from: [from], to })),
    ...Object.entries(set).map(([to, expression]) => ({ from: sourcesOf(expression), to })),
  ];
}
