package dev.flushpoint.cli.connection;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.cli.base.CliException;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.Socket;
import java.time.Instant;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import okhttp3.Headers;
import okhttp3.Interceptor;
import okhttp3.Response;

/** Gives every request and WebSocket the user's identity. It renews a credential that expires or is rejected. */
final class Authentication implements Interceptor {
    private final User user;
    private final Headers impersonation;
    private final Set<Socket> connections = ConcurrentHashMap.newKeySet();
    private volatile Credential credential;

    /** Gets the first credential at once, so that a failed login ends the command before it has begun. */
    Authentication(User user) {
        this.user = user;

        impersonation = user.impersonation();
        credential = user.credential();
    }

    Optional<ClientCertificate> certificate() {
        return credential.certificate();
    }

    @Override
    public Response intercept(Chain chain) throws IOException {
        Credential known = credential;
        Credential used = Instant.now().isAfter(known.expiry()) ? renew(known) : known;
        Response response = send(chain, used);
        if (response.code() != HttpURLConnection.HTTP_UNAUTHORIZED) {
            return response;
        }
        // A response must be closed before the next request, and its body may still be needed.
        Response rejected;
        try (response) {
            rejected = response.newBuilder()
                    .body(response.peekBody(Short.MAX_VALUE))
                    .build();
        }
        Credential renewed = renew(used);
        return renewed.provesTheSameAs(used) ? rejected : send(chain, renewed);
    }

    /** A network interceptor. WebSockets do not pass it, so a new certificate does not end an exec or an attach. */
    Response noteConnection(Chain chain) throws IOException {
        connections.add(requireNonNull(chain.connection()).socket());
        return chain.proceed(chain.request());
    }

    private Response send(Chain chain, Credential used) throws IOException {
        Headers.Builder headers = chain.request().headers().newBuilder().addAll(impersonation);
        used.authorization().ifPresent(value -> headers.addUnsafeNonAscii("Authorization", value));
        return chain.proceed(
                chain.request().newBuilder().headers(headers.build()).build());
    }

    /** Requests that fail together share one renewal, since it may ask the user to log in. */
    @SuppressWarnings("ReferenceEquality")
    private synchronized Credential renew(Credential stale) throws IOException {
        if (credential == stale) {
            try {
                credential = user.credential();
            } catch (CliException e) {
                // OkHttp takes any other exception for a crash.
                throw new IOException(e.getMessage(), e);
            }
            if (!credential.certificate().equals(stale.certificate())) {
                // A connection keeps the identity of its handshake.
                for (Socket connection : Set.copyOf(connections)) {
                    connections.remove(connection);
                    connection.close();
                }
            }
        }
        return credential;
    }
}
