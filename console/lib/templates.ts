import type { TemplateReply } from '../../src/client/endpoints/jobs.js';

export function needsSpark({ template }: TemplateReply): boolean {
  return template.jobType === 'spark';
}

/** The user's own, then those that work on any server. No group is empty. */
export function groupTemplates(all: readonly TemplateReply[]): (readonly [string, TemplateReply[]])[] {
  const builtIn = all.filter((each) => each.builtIn);
  const groups = [
    ['Your templates', all.filter((each) => !each.builtIn)],
    ['Built in, run by the server', builtIn.filter((each) => !needsSpark(each))],
    ['Built in, need Spark', builtIn.filter(needsSpark)],
  ] as const;
  return groups.filter(([, members]) => members.length > 0);
}
