-- What the API endpoint cannot say in HAProxy's own rules.
-- luacheck: read globals Map

local ENDPOINT = "http://127.64.0.1:295/"
local PAUSE_MS, MOST_PAUSES = 10, 2000

local policy = Map.new("policy", Map._str)

-- A new endpoint shares its socket with the old one before netd has filled its maps.
core.register_action("await_grants", {"tcp-req"}, function()
	for _ = 1, MOST_PAUSES do
		if policy:lookup("ready") then return end
		core.msleep(PAUSE_MS)
	end
end)

-- The URL by way of the endpoint, if it leads to the upstream's own host and port by TLS. Any other
-- stays as it is, so that the client follows it without the key.
local function localize(url, upstream)
	local authority, rest = url:match("^[Hh][Tt][Tt][Pp][Ss]://([^/?#]*)(.*)$")
	if not authority then authority, rest = url:match("^//([^/?#]*)(.*)$") end

	if authority then
		authority = authority:lower()
		if authority ~= upstream and authority .. ":443" ~= upstream then return url end
	elseif url:find("^/") then
		rest = url
	else
		return url
	end
	return ENDPOINT .. upstream .. (rest:find("^/") and "" or "/") .. rest
end

-- Redirects, and the links to a listing's other pages.
core.register_action("localize_links", {"http-res"}, function(txn)
	local upstream, headers = txn:get_var("txn.upstream"), txn.http:res_get_headers()

	if headers.location then
		txn.http:res_set_header("location", localize(headers.location[0], upstream))
	end
	if not headers.link then return end
	txn.http:res_del_header("link")
	for index = 0, #headers.link do
		local links = headers.link[index]:gsub("<([^<>]*)>", function(url)
			return "<" .. localize(url, upstream) .. ">"
		end)
		txn.http:res_add_header("link", links)
	end
end)
