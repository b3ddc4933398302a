export const metadata = { title: 'Import contacts' };

export default function Layout({ children }) {
  return (
    <html lang="en">
      <body style={{ fontFamily: 'system-ui, sans-serif', maxWidth: '56rem', margin: '2rem auto' }}>{children}</body>
    </html>
  );
}
