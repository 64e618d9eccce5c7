// How the CPU of an admission, a plan and a check grows with the size of what a tenant writes.
import { measureAdmissions, measureFullest } from './large-objects/admissions.js';
import { measureChecks } from './large-objects/checks.js';
import { measurePlans } from './large-objects/plans.js';

const chosen = new RegExp(process.env.SHAPES ?? '');
const isChosen = (name: string): boolean => chosen.test(name);

console.log('  Each ratio is of the second size to the first. A size with * is past a limit.');
await measureAdmissions(isChosen);
await measureFullest(isChosen);
await measurePlans(isChosen);
await measureChecks(isChosen);
