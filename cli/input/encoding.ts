/** The text of a file as editors and shells save it, with `\n` line ends and no byte-order marks. */
export function decodeText(bytes: Buffer): string {
  // Joining files with `cat` leaves their marks at the start of later lines.
  return decode(bytes)
    .replace(/\r\r?\n|\r/g, '\n')
    .replace(/^\uFEFF+/gm, '');
}

/** Like kubectl, replaces bytes that are not UTF-8, which are mostly accents in comments. */
function decode(bytes: Buffer): string {
  const [first, second] = bytes;
  const pairs = bytes.subarray(0, bytes.length - (bytes.length % 2));
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return pairs.toString('utf16le');
  if ((first === 0xfe && second === 0xff) || first === 0)
    return Buffer.from(pairs).swap16().toString('utf16le');
  return bytes.toString('utf8');
}
