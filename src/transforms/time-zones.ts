// What a time zone's name or abbreviation means when it stands in a date.
import { FixedOffsetZone, IANAZone, Info } from "luxon";
import { invalidRecord } from "../core/fault.ts";
import { memoized } from "../core/memoized.ts";
import { instantAt, offsetsIn } from "../core/zones.ts";

const HOUR = 3600;

/** Hours east of UTC, and the values of the step's `timeZone` that select this meaning. With none, it is the default. */
type Meaning = [hours: number, zones?: RegExp];

const CUBA = /^America\/Havana$/;
const AMERICAS = /^(America\/|Atlantic\/Bermuda)/;

/** Abbreviations that several countries use. */
const SHARED: Record<string, Meaning[]> = {
  BST: [
    [1, /^Europe\/(London|Dublin|Guernsey|Jersey|Isle_of_Man)/],
    [6, /^Asia\/Dhaka/],
    [11, /^Pacific\/Bougainville/],
  ],
  IST: [
    [5.5, /^Asia\/(Calcutta|Kolkata|Colombo)/],
    [2, /^Asia\/Jerusalem/],
    [1, /^Europe\/Dublin/],
  ],
  CST: [
    [-5, CUBA],
    [-6, AMERICAS],
    [8, /^Asia\/(Shanghai|Taipei|Macau|Hong_Kong|Urumqi)/],
    [9.5, /^Australia\//],
  ],
  AST: [
    [-4, AMERICAS],
    [3, /^Asia\/(Riyadh|Baghdad|Kuwait|Qatar|Bahrain|Aden)/],
  ],
  GST: [
    [4, /^Asia\/(Dubai|Muscat)/],
    [-2, /^Atlantic\/South_Georgia/],
    [10, /^Pacific\/Guam/],
  ],
  SST: [
    [-11, /^Pacific\/(Pago_Pago|Midway)/],
    [8, /^Asia\/Singapore/],
  ],
  AMT: [
    [-4, AMERICAS],
    [4, /^Asia\/Yerevan/],
  ],
  CDT: [[-4, CUBA], [-5]],
  EST: [[10, /^Australia\//], [-5]],
  MST: [[8, /^Asia\/(Kuala_Lumpur|Kuching)/], [-7]],
  PST: [[8, /^Asia\/Manila/], [-8]],
};

const HOURS: Record<string, number> = {
  ...{ Z: 0, UT: 0, UTC: 0, GMT: 0, WEST: 1, CEST: 2, MEST: 2, MEZ: 1, MESZ: 2, EEST: 3, MSK: 3, IDT: 3 },
  ...{ WAT: 1, CAT: 2, SAST: 2, EAT: 3, PKT: 5, NPT: 5.75, ICT: 7, WIB: 7, WITA: 8, WIT: 9 },
  ...{ HKT: 8, SGT: 8, MYT: 8, PHT: 8, JST: 9, KST: 9 },
  ...{ AWST: 8, ACST: 9.5, ACDT: 10.5, AEST: 10, AEDT: 11, NZST: 12, NZDT: 13 },
  ...{ NST: -3.5, NDT: -2.5, ADT: -3, EDT: -4, MDT: -6, PDT: -7, AKST: -9, AKDT: -8, HST: -10, HDT: -9 },
  ...{ BRT: -3, BRST: -2, ART: -3 },
};

/** These are also names of zones, with summer time, in the tz database. */
const EUROPEAN: Record<string, number> = { WET: 0, CET: 1, MET: 1, EET: 2 };

const offsetsInZoneCalled = memoized(
  (name: string) => (IANAZone.isValidZone(name) ? offsetsIn(IANAZone.create(name)) : undefined),
  1000,
);

/** Converts a local time in a named zone to an instant, in seconds. The result is undefined for an unknown name. */
export function compileZoneNames(timeZone: string): (name: string, local: number) => number | undefined {
  const own = Info.normalizeZone(timeZone);
  const canonical = own.type === "iana" ? new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone : "";

  function hoursOf(name: string): number | undefined {
    const meanings = SHARED[name];
    if (!meanings) return HOURS[name];
    const meaning = meanings.find(([, zones]) => zones?.test(canonical) ?? true);
    if (meaning) return meaning[0];
    const offsets = meanings.map(([hours]) => FixedOffsetZone.instance(hours * 60).name).join(" or ");
    throw invalidRecord(
      `The zone ${name} is ambiguous: it can be ${offsets}. Set timeZone to the place that is meant.`,
    );
  }

  return (name, local) => {
    const upper = name.toUpperCase();
    const [hours, winter] = [hoursOf(upper), EUROPEAN[upper]];
    if (hours !== undefined) return local - hours * HOUR;
    // Algiers, for one, keeps CET all year.
    if (winter !== undefined && /^(Africa\/|Europe\/Kaliningrad)/.test(canonical)) {
      return local - winter * HOUR;
    }
    // Intl takes Java's old three-letter ids, which seldom mean what the same letters mean in a log.
    if (winter === undefined && /^..T$/.test(upper)) return undefined;
    const offsetAt = offsetsInZoneCalled(name);
    return offsetAt && instantAt(local, offsetAt, winter !== undefined);
  };
}
