// Encoded groups of changes. A position's z counts only in a volume, so a group that was gathered
// before its world's space was known may have two forms.

export type Group = Uint8Array | { readonly inVolume: Uint8Array; readonly elsewhere: Uint8Array };

export function dependOnSpace(groups: readonly Group[]): boolean {
  return groups.some((group) => !(group instanceof Uint8Array));
}

export function groupsFor(groups: readonly Group[], inVolume: boolean): Uint8Array[] {
  return groups.map(
    (group) => group instanceof Uint8Array ? group : inVolume ? group.inVolume : group.elsewhere);
}
