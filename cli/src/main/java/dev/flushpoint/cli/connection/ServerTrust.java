package dev.flushpoint.cli.connection;

import static dev.flushpoint.cli.connection.Kubeconfig.variable;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.security.GeneralSecurityException;
import java.security.Security;
import java.security.cert.CertificateException;
import java.security.cert.PKIXBuilderParameters;
import java.security.cert.TrustAnchor;
import java.security.cert.X509CertSelector;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.Date;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import javax.net.ssl.CertPathTrustManagerParameters;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/** Trusts the server certificates that kubectl trusts. Java's own list of roots plays no part. */
record ServerTrust(boolean verifies, List<X509Certificate> roots) implements X509TrustManager {
    /** Where distributions keep their roots. The first file that exists counts. */
    private static final List<String> ROOT_FILES = List.of(
            "/etc/ssl/certs/ca-certificates.crt",
            "/etc/pki/tls/certs/ca-bundle.crt",
            "/etc/ssl/ca-bundle.pem",
            "/etc/pki/tls/cacert.pem",
            "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
            "/etc/ssl/cert.pem");

    private static final String ROOT_FOLDERS = "/etc/ssl/certs:/etc/pki/tls/certs";
    private static final String NAME_CONSTRAINTS = "2.5.29.30";
    private static final String DISABLED_ALGORITHMS = "jdk.certpath.disabledAlgorithms";

    static ServerTrust any() {
        return new ServerTrust(false, List.of());
    }

    static ServerTrust of(List<X509Certificate> roots) {
        // kubectl accepts no signature with SHA-1. Java refuses one only under a public root.
        Security.setProperty(DISABLED_ALGORITHMS, "SHA1, " + Security.getProperty(DISABLED_ALGORITHMS));
        return new ServerTrust(true, roots);
    }

    /** The roots that a Go program finds on Linux: one bundle, and every file in some folders. */
    static List<X509Certificate> systemRoots() throws CertificateException {
        String file = variable("SSL_CERT_FILE");
        String folders = variable("SSL_CERT_DIR");
        Stream<File> bundle = (file.isEmpty() ? ROOT_FILES : List.of(file))
                .stream().map(File::new).filter(File::canRead).limit(1);
        Stream<File> single = Stream.of((folders.isEmpty() ? ROOT_FOLDERS : folders).split(":"))
                .flatMap(folder -> Stream.of(requireNonNullElse(new File(folder).listFiles(), new File[0])));
        ByteArrayOutputStream pem = new ByteArrayOutputStream();
        for (File each : Stream.concat(bundle, single).toList()) {
            try {
                if (each.isFile() && each.canRead()) {
                    Files.copy(each.toPath(), pem);
                    pem.write('\n');
                }
            } catch (IOException e) {
                throw new CertificateException(e);
            }
        }
        return Pem.certificates(pem.toByteArray()).stream().distinct().toList();
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String keyExchange) throws CertificateException {
        if (!verifies) {
            return;
        }
        Set<TrustAnchor> anchors = roots.stream()
                .filter(root -> mayVouchFor(root, chain[0]))
                .map(root -> new TrustAnchor(root, null))
                .collect(toSet());
        if (anchors.isEmpty()) {
            throw new CertificateException("the authority has expired, or may not sign for this name");
        }
        try {
            PKIXBuilderParameters rules = new PKIXBuilderParameters(anchors, null);
            rules.setRevocationEnabled(false);
            TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
            factory.init(new CertPathTrustManagerParameters(rules));
            ((X509TrustManager) factory.getTrustManagers()[0]).checkServerTrusted(chain, keyExchange);
        } catch (GeneralSecurityException e) {
            throw new CertificateException(e);
        }
    }

    /** kubectl holds a root to its dates and its name constraints. Java checks those only below the root. */
    @SuppressWarnings("JavaUtilDate")
    private static boolean mayVouchFor(X509Certificate root, X509Certificate server) {
        Date now = new Date();
        if (now.before(root.getNotBefore()) || now.after(root.getNotAfter())) {
            return false;
        }
        byte[] wrapped = root.getExtensionValue(NAME_CONSTRAINTS);
        if (wrapped == null) {
            return true;
        }
        try {
            X509CertSelector permitted = new X509CertSelector();
            permitted.setNameConstraints(Arrays.copyOfRange(wrapped, Pem.headerLength(wrapped), wrapped.length));
            return permitted.match(server);
        } catch (IOException unreadable) {
            return false;
        }
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String keyExchange) throws CertificateException {
        throw new CertificateException("the plugin is no server");
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
        return roots.toArray(X509Certificate[]::new);
    }
}
