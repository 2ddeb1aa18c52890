// The medians of a run as bars. Each benchmark has its own scale, since only its own contenders compare.
import { medianOf } from "./measure.ts";

const [LABEL, PANEL, BAR, ROW] = [300, 190, 135, 18];
const PANELS = { wall: "Wall time, s", cpu: "Client CPU, s", megabytes: "Peak memory, MB" };

const text = (x, y, content, attributes = "") => `<text x="${x}" y="${y}" ${attributes}>${content}</text>`;
const panelAt = (position) => LABEL + position * PANEL;

function barsOf(results, name, y) {
  return Object.keys(PANELS).flatMap((key, position) => {
    const value = medianOf(results[name], key);
    if (value === undefined) return [];
    const longest = Math.max(...Object.values(results).map((runs) => medianOf(runs, key) ?? 0));
    const [x, width] = [panelAt(position), Math.round((BAR * value) / longest)];
    const fill = name.startsWith("Tributary") ? "#1f6feb" : "#9aa4af";
    return [
      `<rect x="${x}" y="${y - 11}" width="${width}" height="13" fill="${fill}"/>`,
      text(x + width + 5, y, value.toFixed(key === "megabytes" ? 0 : 1)),
    ];
  });
}

/** `benchmarks` holds each one's results, by its name. */
export function chartOf(benchmarks) {
  const parts = Object.values(PANELS).map((title, position) =>
    text(panelAt(position), ROW, title, 'font-weight="bold"'),
  );
  let y = ROW;
  for (const [title, results] of Object.entries(benchmarks)) {
    parts.push(text(8, (y += 1.5 * ROW), title, 'font-weight="bold"'));
    for (const name of Object.keys(results)) parts.push(text(20, (y += ROW), name), ...barsOf(results, name, y));
  }
  const size = `width="${panelAt(3)}" height="${y + ROW}"`;
  const opening = `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="12">`;
  return [opening, `<rect ${size} fill="white"/>`, ...parts, "</svg>\n"].join("\n");
}
