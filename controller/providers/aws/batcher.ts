/** EC2 takes 200 filter values in one call, and a listing's other filters need a few. */
const MAX_KEYS = 150;

/** Gathers the keys that are asked for at about the same time, and runs one request for them all. */
export function batched<Result>(
  waitMs: number,
  run: (keys: string[]) => Promise<Result>,
): (key: string) => Promise<Result> {
  let open: { keys: Set<string>; result: Promise<Result> } | undefined;
  const start = (): NonNullable<typeof open> => {
    const keys = new Set<string>();
    const result = new Promise((resolve) => setTimeout(resolve, waitMs)).then(() => {
      if (open?.keys === keys) open = undefined;
      return run([...keys]);
    });
    return { keys, result };
  };
  return (key) => {
    if (!open || open.keys.size >= MAX_KEYS) open = start();
    open.keys.add(key);
    return open.result;
  };
}
