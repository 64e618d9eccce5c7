/** Matches `*` (any run) and `?` (one character). It never backtracks past the last star, so it cannot hang. */
export function matchesGlob(pattern: string, text: string): boolean {
  let inPattern = 0;
  let inText = 0;
  let lastStar = -1;
  let starEnd = 0;
  while (inText < text.length) {
    const next = pattern[inPattern];
    if (next === '*') {
      lastStar = inPattern++;
      starEnd = inText;
    } else if (next === '?' || next === text[inText]) {
      inPattern++;
      inText++;
    } else if (lastStar >= 0) {
      inPattern = lastStar + 1;
      inText = ++starEnd;
    } else {
      return false;
    }
  }
  while (pattern[inPattern] === '*') inPattern++;
  return inPattern === pattern.length;
}

/** What every match starts with, and ends with. With no wildcard, each is the whole pattern. */
export function literalEnds(pattern: string): [start: string, end: string] {
  const parts = pattern.split(/[*?]/);
  return [parts[0] ?? '', parts.at(-1) ?? ''];
}

export function matchesAnyGlob(patterns: readonly string[] | undefined, text: string): boolean {
  return patterns?.some((pattern) => matchesGlob(pattern, text)) ?? false;
}
