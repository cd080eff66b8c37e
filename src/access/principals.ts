import { SYSTEM_PRINCIPAL } from '../model/caller.js';
import { invalid } from '../model/errors.js';
import { checkName } from '../model/names.js';

/** Roles granted to `group:NAME` hold for everyone whose token, ours or an identity provider's, names that group. */
export const GROUP_PREFIX = 'group:';

const MAX_GROUPS = 100;

/** The name under which a group is granted roles. */
export function asPrincipal(group: string): string {
  return GROUP_PREFIX + group;
}

export function checkGroupNames(groups: readonly string[]): void {
  if (groups.length > MAX_GROUPS) throw invalid(`A token can be in at most ${MAX_GROUPS} groups`);
  for (const group of groups) {
    checkName('group', group);
    if (group.startsWith(GROUP_PREFIX)) throw invalid(`Name the group '${group}' without '${GROUP_PREFIX}'`);
  }
}

/** Refuses a name that a person or a program may not go by. */
export function checkUserName(name: string): void {
  checkName('user', name);
  if (name === SYSTEM_PRINCIPAL) throw invalid(`The user name '${name}' is reserved for the server's own work`);
  if (name.startsWith(GROUP_PREFIX)) throw invalid(`The user name '${name}' is that of a group`);
}
