import type { DoctorFinding } from '../../client/endpoints/doctor.js';

interface Reporter {
  ok(detail: string): DoctorFinding;
  warning(detail: string, advice: string): DoctorFinding;
  failed(detail: string, advice: string): DoctorFinding;
}

export function about(check: DoctorFinding['check'], subject: string): Reporter {
  return {
    ok: (detail) => ({ check, subject, status: 'ok', detail }),
    warning: (detail, advice) => ({ check, subject, status: 'warning', detail, advice }),
    failed: (detail, advice) => ({ check, subject, status: 'failed', detail, advice }),
  };
}
