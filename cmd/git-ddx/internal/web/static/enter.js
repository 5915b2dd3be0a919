// Loads the page that the address names. The token is kept in this origin's storage, which no other port can read,
// and a browser cannot add it to a navigation as it would a cookie. So a navigation gets only this script.
// It blocks, and writes the page as it is being parsed, so that anchors and the Back button work as they always do.
{
	const address = new URL(location.href);
	const request = new XMLHttpRequest();
	request.open('GET', address, false);
	request.setRequestHeader('Authorization', `Bearer ${localStorage.getItem('token')}`);
	request.send();
	const token = request.getResponseHeader('Board-Token');
	if (token) localStorage.setItem('token', token);
	if (address.searchParams.has('token')) {
		address.searchParams.delete('token');
		history.replaceState(null, '', address);
	}
	const isPage = request.getResponseHeader('Content-Type').startsWith('text/html');
	document.write(isPage ? request.responseText : `<plaintext>${request.responseText}`);
}
