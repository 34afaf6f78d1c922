package dev.flushpoint.cli.connection;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SNIServerName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.StandardConstants;
import javax.net.ssl.TrustManager;

/** Starts TLS on an open connection, with the cluster's server name and the user's present certificate. */
final class TlsSockets extends SSLSocketFactory {
    private final String serverName;
    private final ServerTrust trust;
    private final Supplier<Optional<ClientCertificate>> certificate;

    TlsSockets(String serverName, ServerTrust trust, Supplier<Optional<ClientCertificate>> certificate) {
        this.serverName = serverName;
        this.trust = trust;
        this.certificate = certificate;
    }

    /** Each connection has its own context, since a resumed session would keep an earlier certificate's identity. */
    @Override
    public Socket createSocket(Socket open, String host, int port, boolean autoClose) throws IOException {
        SSLContext context;
        try {
            context = SSLContext.getInstance("TLS");
            context.init(certificate.get().stream().toArray(KeyManager[]::new), new TrustManager[] {trust}, null);
        } catch (GeneralSecurityException e) {
            throw new SSLException(e);
        }
        SSLSocket socket = (SSLSocket) context.getSocketFactory().createSocket(open, null, port, autoClose);
        SSLParameters parameters = socket.getSSLParameters();
        // Java by itself leaves out a name with no dot, and SNIHostName refuses one with an underscore.
        byte[] name = serverName.replaceFirst("\\.$", "").getBytes(UTF_8);
        parameters.setServerNames(
                ProxyServer.literal(serverName).isPresent()
                        ? List.of()
                        : List.of(new SNIServerName(StandardConstants.SNI_HOST_NAME, name) {}));
        socket.setSSLParameters(parameters);
        return socket;
    }

    // OkHttp opens each connection itself, and chooses the cipher suites on the socket. It calls none of the rest.

    @Override
    public Socket createSocket(String host, int port) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Socket createSocket(String host, int port, InetAddress from, int fromPort) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Socket createSocket(InetAddress host, int port) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Socket createSocket(InetAddress host, int port, InetAddress from, int fromPort) {
        throw new UnsupportedOperationException();
    }

    @Override
    public String[] getDefaultCipherSuites() {
        throw new UnsupportedOperationException();
    }

    @Override
    public String[] getSupportedCipherSuites() {
        throw new UnsupportedOperationException();
    }
}
