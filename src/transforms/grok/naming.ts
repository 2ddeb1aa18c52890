// The built-in patterns have the names, and give the fields, that Logstash's users know. Logstash has two sets of field
// names, so each log format is described once here, and each of its fields has a name in both sets.
export const r = String.raw;

export type Definitions = Record<string, string>;

export const optional = (pattern: string): string => `(?:${pattern})?`;
export const anyOf = (...patterns: string[]): string => `(?:${patterns.join("|")})`;
/** Logs write a dash for a value that they do not have. */
export const orDash = (pattern: string): string => anyOf("-", pattern);
export const references = (names: string[]): string[] => names.map((name) => `%{${name}}`);

export class Naming {
  readonly isEcs: boolean;

  constructor(isEcs: boolean) {
    this.isEcs = isEcs;
  }

  readonly pick = <T>(legacy: T, ecs: T): T => (this.isEcs ? ecs : legacy);

  /** `pattern` is a pattern's name or a regular expression. A field that one set lacks has an empty name there. */
  readonly field = (pattern: string, legacy: string, ecs: string): string => {
    const name = this.pick(legacy, ecs);
    if (/^[A-Z][A-Z\d_]+$/.test(pattern)) return name ? `%{${pattern}:${name}}` : `%{${pattern}}`;
    return name ? `(?<${name}>${pattern})` : `(?:${pattern})`;
  };

  /** A whole number, which the legacy set leaves as text. */
  readonly count = (legacy: string, ecs: string): string => this.field("INT", legacy, ecs && `${ecs}:int`);

  /** ECS leaves out a field whose value is only a placeholder, and the legacy set keeps it. */
  readonly unless = (placeholder: string, field: string): string => this.pick(field, anyOf(placeholder, field));
}
