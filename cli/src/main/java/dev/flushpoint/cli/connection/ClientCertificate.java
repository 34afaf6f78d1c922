package dev.flushpoint.cli.connection;

import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Signature;
import java.security.cert.X509Certificate;
import java.util.List;
import javax.net.ssl.X509KeyManager;
import org.jspecify.annotations.Nullable;

/**
 * A client certificate that is shown whenever the server asks for one, as kubectl does. Java's own key managers hold it
 * back unless the server lists its issuer, and the request is then anonymous.
 */
record ClientCertificate(List<X509Certificate> chain, PrivateKey key) implements X509KeyManager {
    private static final String ALIAS = "user";

    /** @param fields the owner of the two fields, whose names are for error messages */
    static ClientCertificate of(Fields fields, String chainField, byte[] chainPem, String keyField, byte[] keyPem) {
        List<X509Certificate> chain;
        try {
            chain = Pem.certificates(chainPem);
        } catch (GeneralSecurityException e) {
            throw fields.refusal(chainField, "holds no certificate in PEM form");
        }
        try {
            PrivateKey key = Pem.privateKey(keyPem, chain.getFirst().getPublicKey());
            requirePair(key, chain.getFirst().getPublicKey());
            return new ClientCertificate(chain, key);
        } catch (GeneralSecurityException e) {
            throw fields.refusal(
                    keyField, "must hold the key of %s, in PEM form and not encrypted".formatted(chainField));
        }
    }

    private static void requirePair(PrivateKey key, PublicKey partner) throws GeneralSecurityException {
        Signature signature = Signature.getInstance(
                switch (partner.getAlgorithm()) {
                    case "RSA" -> "SHA256withRSA";
                    case "EC" -> "SHA256withECDSA";
                    default -> partner.getAlgorithm();
                });
        signature.initSign(key);
        signature.update((byte) 0);
        byte[] signed = signature.sign();
        signature.initVerify(partner);
        signature.update((byte) 0);
        if (!signature.verify(signed)) {
            throw new GeneralSecurityException("the key is another certificate's");
        }
    }

    @Override
    public @Nullable String chooseClientAlias(String[] keyTypes, Principal[] issuers, Socket socket) {
        return List.of(keyTypes).contains(key.getAlgorithm()) ? ALIAS : null;
    }

    @Override
    public String[] getClientAliases(String keyType, Principal[] issuers) {
        return new String[] {ALIAS};
    }

    @Override
    public X509Certificate[] getCertificateChain(String alias) {
        return chain.toArray(X509Certificate[]::new);
    }

    @Override
    public PrivateKey getPrivateKey(String alias) {
        return key;
    }

    @Override
    public @Nullable String chooseServerAlias(String keyType, Principal[] issuers, Socket socket) {
        return null;
    }

    @Override
    public String[] getServerAliases(String keyType, Principal[] issuers) {
        return new String[0];
    }
}
