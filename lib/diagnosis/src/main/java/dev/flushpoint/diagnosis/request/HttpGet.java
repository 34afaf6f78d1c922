package dev.flushpoint.diagnosis.request;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.Requests;
import dev.flushpoint.api.diagnosis.Requests.Ending;
import dev.flushpoint.api.diagnosis.RequestsBuilder;
import java.io.IOException;
import java.io.InputStream;
import java.net.NoRouteToHostException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Scanner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/**
 * One GET request over an open connection. It reads the status, and a redirect's headers, and follows no redirect. The
 * JDK's HTTP client cannot be given a socket of a pod's network, nor an address apart from the host's name.
 *
 * @param authority the Host header, whose name TLS asks for too
 * @param trust checks the certificate's chain, if given. The request is sent whatever it finds, since it holds no
 *     secret.
 */
public record HttpGet(
        String authority,
        String path,
        boolean tls,
        @Nullable X509TrustManager trust) {
    /** Long enough for the kernel to send a second SYN. */
    public static final Duration CONNECT_TIMEOUT = Duration.ofMillis(1500);

    public static final Duration TIMEOUT = Duration.ofSeconds(3);

    private static final String STATUS_FORM = "HTTP/1.1 200";
    private static final int MOST_HEADER_BYTES = 8_192;
    private static final int DNS_NAME = 2;
    private static final int IP_ADDRESS = 7;
    private static final String AUTHORITY_INFO_ACCESS = "1.3.6.1.5.5.7.1.1";

    public HttpGet {
        if (!authority.matches("[-\\w.:\\[\\]]+") || !path.matches("/[!-~]*")) {
            throw new IllegalArgumentException("a request's host or path has a character that is not allowed there");
        }
    }

    /** Sends the request, and closes the socket. The result has no sender and no address yet. */
    public RequestsBuilder send(Socket connected) {
        RequestsBuilder result = RequestsBuilder.builder().count(1);
        long start = System.nanoTime();
        // A socket's own timeout starts again with each byte, which a server could draw out.
        CompletableFuture<Void> deadline = CompletableFuture.runAsync(
                () -> abort(connected),
                CompletableFuture.delayedExecutor(TIMEOUT.toNanos(), TimeUnit.NANOSECONDS, Runnable::run));
        Ending failure = Ending.TlsFailed;
        try {
            Socket socket = tls ? handshake(connected, result) : connected;
            failure = Ending.Closed;
            socket.getOutputStream()
                    .write(
                            "GET %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: flushpoint\r\nAccept: */*\r\nConnection: close\r\n\r\n"
                                    .formatted(path, authority)
                                    .getBytes(US_ASCII));
            String line = new String(socket.getInputStream().readNBytes(STATUS_FORM.length()), US_ASCII);
            boolean http = line.matches("HTTP/1\\.[01] [1-5]\\d\\d");
            int status = http ? Integer.parseInt(line.substring(line.length() - 3)) : 0;
            result.ending(http ? Ending.Answered : line.isEmpty() ? Ending.Closed : Ending.NotHttp)
                    .status(status)
                    .redirectLoop(status / 100 == 3 && leadsToItself(socket.getInputStream()));
        } catch (IOException e) {
            result.ending(System.nanoTime() - start >= TIMEOUT.toNanos() ? Ending.TimedOut : failure);
        } finally {
            deadline.cancel(false);
            abort(connected);
        }
        return result.medianMillis(Duration.ofNanos(System.nanoTime() - start).toMillis());
    }

    /** With a cookie, the next request is another one, and may be answered otherwise. */
    private boolean leadsToItself(InputStream answer) {
        String head = new Scanner(answer, US_ASCII).findWithinHorizon("(?s)\\A.*?\\n\\r?\\n", MOST_HEADER_BYTES);
        List<String> headers = head == null ? List.of() : head.lines().toList();
        try {
            URI asked = URI.create((tls ? "https://" : "http://") + authority + path);
            return headers.stream().noneMatch(header -> header.matches("(?i)set-cookie:.*"))
                    && headers.stream()
                            .filter(header -> header.matches("(?i)location:.*"))
                            .map(header -> header.substring(header.indexOf(':') + 1)
                                    .strip()
                                    .replaceFirst("^(https://[^/]*):443/|^(http://[^/]*):80/", "$1$2/"))
                            .anyMatch(location -> asked.resolve(location).equals(asked));
        } catch (IllegalArgumentException noUrl) {
            return false;
        }
    }

    /** How a connection that did not open ended. */
    public static Ending notConnected(IOException cause) {
        // Java has no exception of its own for a refusal. A firewall's ICMP error reads as no route to the host.
        return cause instanceof SocketTimeoutException
                ? Ending.ConnectTimedOut
                : String.valueOf(cause.getMessage()).contains("refused") || cause instanceof NoRouteToHostException
                        ? Ending.Refused
                        : Ending.Unreachable;
    }

    /** A reset leaves no socket in TIME_WAIT. */
    public static void abort(Socket socket) {
        try (socket) {
            socket.setSoLinger(true, 0);
        } catch (IOException closed) {
            // It is closed either way.
        }
    }

    private Socket handshake(Socket connected, RequestsBuilder result) throws IOException {
        String host = authority.replaceFirst(":\\d+$", "").replaceAll("[\\[\\]]", "");
        try {
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, new TrustManager[] {new AnyCertificate()}, null);
            SSLSocket socket =
                    (SSLSocket) context.getSocketFactory().createSocket(connected, host, connected.getPort(), true);
            socket.startHandshake();
            result.certificate(describe(
                    Stream.of(socket.getSession().getPeerCertificates())
                            .map(X509Certificate.class::cast)
                            .toArray(X509Certificate[]::new),
                    host));
            return socket;
        } catch (GeneralSecurityException e) {
            throw new IOException(e);
        }
    }

    private Requests.Certificate describe(X509Certificate[] chain, String host) throws CertificateException {
        X509Certificate own = chain[0];
        List<String> names = Stream.ofNullable(own.getSubjectAlternativeNames())
                .flatMap(Collection::stream)
                .filter(name ->
                        name.getFirst().equals(DNS_NAME) || name.getFirst().equals(IP_ADDRESS))
                .map(name -> Text.printable("%.200s".formatted(name.get(1))))
                .toList();
        return new Requests.Certificate(
                names.stream().limit(Requests.Certificate.MOST_NAMES).toList(),
                names.stream().anyMatch(name -> Addresses.hostFits(name, host) || Addresses.same(name, host)),
                Text.printable("%.200s".formatted(own.getIssuerX500Principal().getName())),
                own.getNotBefore().toInstant().getEpochSecond(),
                own.getNotAfter().toInstant().getEpochSecond(),
                trust == null ? null : trusts(trust, chain),
                chain.length == 1 && own.getExtensionValue(AUTHORITY_INFO_ACCESS) != null);
    }

    private static boolean trusts(X509TrustManager trust, X509Certificate[] chain) {
        try {
            trust.checkServerTrusted(chain, "UNKNOWN");
            return true;
        } catch (CertificateException untrusted) {
            return false;
        }
    }

    /** Lets the handshake finish, so that the certificate can be judged and the status read. */
    private static final class AnyCertificate implements X509TrustManager {
        @Override
        public void checkClientTrusted(X509Certificate[] chain, String type) throws CertificateException {
            throw new CertificateException("this is a client");
        }

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String type) {
            // See HttpGet.describe.
        }

        @Override
        public X509Certificate[] getAcceptedIssuers() {
            return new X509Certificate[0];
        }
    }
}
