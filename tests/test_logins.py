import pytest

from odpipe.logins import split_mirror, without_login

PASSWORDS = [
    f"hunter{mark}xyzzy" for mark in ("", "/", "#", "?", "@", "%", " ", ":", "\n", "://", "[", "@a/")
]
SCHEMES = ["https://", "HTTP://", " http://", "htp://", "http:/", "http//", "http:", "//", "", "redis://"]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_no_part_of_a_password_is_left(scheme):
    for password in [*PASSWORDS, "123/xyzzy"]:
        for user in ("ann", "", "ann@work"):
            assert without_login(f"{scheme}{user}:{password}@host:81/a") in (
                f"{scheme}host:81/a",
                "host:81/a",
            )


@pytest.mark.parametrize(
    "url", ["https://ann:xyzzy", "https://ann:xyzzy%40host/a", "redis://host:1/0?password=a@xyzzy"]
)
def test_a_password_with_no_at_sign_after_it_is_removed(url):
    assert "xyzzy" not in without_login(url)


@pytest.mark.parametrize(
    "mirror",
    ["/a:b@c", "./a:b@c", "~/a@b", "a@b/c", r"C:\a@b", "D:/a@b", "https://host/a@2019", "http://[::1]:81/a"],
)
def test_a_mirror_without_a_login_is_left_alone(mirror):
    assert without_login(mirror) == mirror
    assert split_mirror(mirror) == (mirror, None)


@pytest.mark.parametrize("password", PASSWORDS[:-1])
def test_a_password_may_hold_punctuation(password):
    assert split_mirror(f"HTTP://ann:{password}@host/a") == ("http://host/a", ("ann", password))


def test_a_login_may_be_percent_encoded_or_a_token():
    assert split_mirror("http://a%40b:1%2F2@host") == ("http://host", ("a@b", "1/2"))
    assert split_mirror("http://token@host/a@b") == ("http://host/a@b", ("token", ""))


@pytest.mark.parametrize(
    "mirror",
    ["http://ann:12/xyzzy@host", "http://ann:xyzzy@host/a@b", "htp://ann:xyzzy@host", "ann:xyzzy@host"],
)
def test_a_mistyped_or_ambiguous_mirror_is_refused(mirror):
    with pytest.raises(ValueError, match="write") as raised:
        split_mirror(mirror)
    assert "xyzzy" not in str(raised.value)


def test_only_the_login_is_cut_from_a_url():
    assert without_login("https://me:p@ss@mirror/raw%402018") == "https://mirror/raw%402018"
    assert without_login("/mnt/me@work") == "/mnt/me@work"
