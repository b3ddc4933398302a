import { cookies } from 'next/headers';
import { redirect } from 'next/navigation';

/** Stands in for your app's own login. */
export async function GET() {
  (await cookies()).set('tenant', 'demo', { httpOnly: true, sameSite: 'lax' });
  redirect('/');
}
