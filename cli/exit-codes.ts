/** The command worked, and found something: a violation, an unschedulable pod, a failed check. */
export const EXIT_FINDING = 1;

/** The input or the usage could not be handled. Any error that a command throws ends with this code. */
export const EXIT_UNUSABLE = 2;
