package dev.flushpoint.cluster;

import static java.util.Objects.requireNonNullElse;

import java.net.Socket;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Collection;
import java.util.List;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.X509ExtendedTrustManager;
import javax.net.ssl.X509TrustManager;

/**
 * Accepts a server at any address if its certificate would have been accepted at the configured one. Managed clusters
 * do not put each server's own address in their certificate.
 */
final class NamedTrust extends X509ExtendedTrustManager {
    private static final String SERVICE_NAME = "kubernetes.default.svc";

    private final X509TrustManager authority;
    private final String configuredHost;

    NamedTrust(X509TrustManager authority, String configuredHost) {
        this.authority = authority;
        this.configuredHost = configuredHost;
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String authType) throws CertificateException {
        authority.checkServerTrusted(chain, authType);
        // Kubelets' certificates can come from the same authority, so the name must be checked too.
        Collection<List<?>> names = requireNonNullElse(chain[0].getSubjectAlternativeNames(), List.of());
        if (names.stream()
                .map(name -> name.get(1))
                .noneMatch(name -> SERVICE_NAME.equals(name) || configuredHost.equals(name))) {
            throw new CertificateException(
                    "the server's certificate names neither %s nor %s".formatted(SERVICE_NAME, configuredHost));
        }
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String authType, Socket socket)
            throws CertificateException {
        checkServerTrusted(chain, authType);
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String authType, SSLEngine engine)
            throws CertificateException {
        checkServerTrusted(chain, authType);
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String authType) throws CertificateException {
        throw new CertificateException("this trust is for servers only");
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String authType, Socket socket)
            throws CertificateException {
        checkClientTrusted(chain, authType);
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String authType, SSLEngine engine)
            throws CertificateException {
        checkClientTrusted(chain, authType);
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
        return authority.getAcceptedIssuers();
    }
}
