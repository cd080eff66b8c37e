const MAX_NAMED = 10;

/** The tables that need files in a location, as the command, the console and the check name them. */
export function describeBorrowers(borrowers: readonly { readonly name?: string; readonly dropped: boolean }[]): string {
  const names = borrowers.map(({ name = 'a table that you may not read', dropped }) =>
    dropped ? `${name} (dropped, but restorable)` : name,
  );
  const more = names.length - MAX_NAMED;
  return names.slice(0, MAX_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
