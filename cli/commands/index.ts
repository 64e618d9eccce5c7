import type { Command } from 'commander';
import { registerAudit } from './audit.js';
import { registerCheck, registerTest } from './check.js';
import { registerController } from './controller.js';
import { registerCrds } from './crds.js';
import { registerDiff } from './diff.js';
import { registerDoctor } from './doctor.js';
import { registerInit } from './init.js';
import { registerExplain, registerPlan } from './plan.js';
import { registerReport } from './report.js';
import { registerDemo, registerSandbox } from './sandbox.js';
import { registerSupervise } from './supervise.js';
import { registerEnforcement } from './enforcement.js';
import { registerWebhook } from './webhook.js';

/** Each entry declares a command's flags, and imports its work only when it runs. */
export const COMMANDS: ((program: Command) => void)[] = [
  registerSandbox,
  registerDemo,
  registerInit,
  registerCheck,
  registerTest,
  registerAudit,
  registerPlan,
  registerExplain,
  registerDiff,
  registerReport,
  registerCrds,
  registerWebhook,
  registerEnforcement,
  registerController,
  registerSupervise,
  registerDoctor,
  // One line for each command.
];
