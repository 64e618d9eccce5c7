// Usage: node policies/providers/azure/embed-rows.js VM-SIZES.json
// Rewrites the embedded catalog from a list of Azure VM sizes. NOTICE credits their source.
import { readFileSync, writeFileSync } from 'node:fs';

function row({ name, architecture, cpu, memoryMiB, onDemand, gpus, gpuManufacturer }) {
  // The source counts no GPU on these sizes and names no maker, but their nodes are labelled as AMD's.
  const manufacturer = gpuManufacturer ?? (name.includes('_V710_') ? 'amd' : undefined);
  const gpu = manufacturer ? [{ manufacturer, count: gpus }] : [];
  return JSON.stringify([name, architecture, cpu, memoryMiB, onDemand, ...gpu]);
}

const rows = JSON.parse(readFileSync(process.argv[2], 'utf8')).map(row);
writeFileSync(
  new URL('./rows.generated.ts', import.meta.url),
  `// Made by embed-rows.js. NOTICE credits the source. Text, so that it is parsed only when needed.
export const VM_SIZE_ROWS = \`[\n${rows.join(',\n')}\n]\` as string;\n`,
);
