export const MAX_FILE_BYTES = 64 * 1024 * 1024;

/** For one run of Helm or kustomize, which may have to fetch a remote base. */
export const MAX_RENDER_SECONDS = 300;

export const MAX_INPUT_DEPTH = 200;

/** How many values aliases may add to one file. */
export const MAX_ALIASED_VALUES = 1_000_000;

/** After this many, a file is given up. */
export const MAX_BROKEN_DOCUMENTS = 100;
